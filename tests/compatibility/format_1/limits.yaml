fed: {max: "min(baseline*1.2, best*1.5)"}
mmd: {params: {n_subsample: 80}}
mmd[lead=II]: {max: baseline + 4*noise}
psd[where.MI=1]: {}
pr_dist.recall: {min: 0.1}
sqi: {gate: no}
generators:
  gan: {swd: {max: 50}}
