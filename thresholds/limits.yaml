# Your own limits. pytest-ecgen reads this file and never rewrites it.
#
# A gate with no entry here gets a calibrated limit that suits any data, so start with none.
# Add one where you have a requirement of your own:
#
#   max, min   a number, or arithmetic on baseline, best, floor and noise, with min() and max()
#   params     the metric's parameters
#   gate       false to report the score without gating it
#
# fed: {max: "min(baseline*1.2, best*1.5)"}   # small accepted steps cannot add up past 50%
# mmd: {max: 0.05, params: {n_subsample: 500}}
# mmd[lead=II]: {max: 0.08}                   # one lead
# fed[where.MI=1]: {}                         # one class, with a calibrated limit
# pr_dist.recall: {min: 0.6}                  # one field of a metric
# sqi: {gate: false}
# generators:                                 # overrides for one named synthetic set
#   vae: {mmd: {max: 0.08}}
