# Written by pytest --ecgen-update. Your own limits go in limits.yaml.
format: 2
real:
  fingerprint: e0577cec03d48ec3:i6ECxZOQ2cTfEb1D+29awqDiaERmWwRFLL4ZxWrmGkTro7bEMS1TwjB2akP+TJFEGfEyRU2kr0PtdfZE6az+RFs7wUL0CSHFaiSJxIHuIMUpF8VDu7arw+vGT8TuIzTBkJG8RMI8gMQy3aRDEvNaRDgWUUTeMK/ER06cxCCoCMTNODTE8Mebw14r5sT/jIpC9FxyxI7bOMQHmulEFWOfQyRUEEX+7jxDPLSPRCvFEENQ0udEJGsURFB7DUXAMYpEtIVFwykRGMXDeanDVMu2w/UMB8XkX7PEiK+KRNE4/cRiwN1EkO4RRIFLq8NXrNvD+CdExK3ahUMgzhpE0U4JRKPJo8QAZfZDHDicxI3kZUSaDndE1WKpRE3CisNSqD/C5VzCRE+G28Nw+QVExf2fQ+HkvMQB8pdE1kYaxC+AlUTzMAxEStHUw2487cQBYAhFSrdPRIAdq0R8No5BDNl3QzvDrES5ZnRDf0cxxb0WOMWrdWNDfoMXRVZjD8NE4LVETAM/xSyF70MmphpCaG6QRKAuiMT5G5jEr2shxUBzwcTGZwtELO7hwZ64v0QQQE5EM9pHxD8hMkSddS5E4vioxDOsnEQwEEfFZuLOxMQgJcVG25lDU5rsQxId68R7JwJEjgJgRCQOi0TWythEQPqfQ0K3+0RDikJEql6qRLMAqMMro+W/AACAPw==
  recordings: 200
  leads: [I, II, III, aVR, aVL, aVF, V1, V2, V3, V4, V5, V6]
  fs: 500
  samples: 5000
compared:
  default:
    leads: [I, II, III, aVR, aVL, aVF, V1, V2, V3, V4, V5, V6]
    fs: 500
    samples: 5000
accepted:
  default: {release: 0.3.0, train: real}
generators:
  default:
    baseline_wander:
      floor: 0.0390491
      bound: 0.059134
      noise: 0.00216217
      real_noise: 0.00232345
      score: 0.0400293
      baseline: 0.059134
      best: 0.0567935
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    c2st:
      floor: 0.511458
      bound: 0.877289
      noise: 0.0511279
      real_noise: 0.0543283
      score: 0.51
      baseline: 0.877289
      best: 0.788794
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
    copies:
      floor: 0.0
      bound: 0.01
      noise: 0.0
      real_noise: 0.0
      score: 0.0
      baseline: 0.01
      best: 0.01
      sizes: [200, 100]
      version: 1
      params: {seed: 42}
      groups:
        copies: [0.0, 100.0]
    coverage:
      floor: 0.969687
      bound: 0.828681
      noise: 0.0333188
      real_noise: 0.0272635
      score: 0.96
      baseline: 0.828681
      best: 0.845117
      sizes: [100, 100]
      version: 1
      params: {backbone: builtin, k: 5, n_subsample: 2000, seed: 42, weights: a75f59b8e506}
    density:
      floor: 0.996188
      bound: 0.362368
      noise: 0.0579055
      real_noise: 0.0536127
      score: 0.859999
      baseline: 0.362368
      best: 0.436249
      sizes: [100, 100]
      version: 1
      params: {backbone: builtin, k: 5, n_subsample: 2000, seed: 42, weights: a75f59b8e506}
    diversity:
      floor: 58.6109
      bound: 73.4597
      noise: 1.6575
      real_noise: 1.71773
      score: 59.0809
      baseline: 73.4597
      best: 71.7289
      sizes: [100, 100]
      version: 1
      params: {distance: euclidean, n_subsample: 250, seed: 42}
    dtw:
      floor: 3.35489
      bound: 4.09088
      noise: 0.0655597
      real_noise: 0.0851408
      score: 3.34865
      baseline: 4.09088
      best: 4.00509
      sizes: [100, 100]
      version: 1
      params: {downsample: 5, n_pairs: 200, seed: 42, window: 0.1}
    einthoven:
      floor: 0.0052743
      bound: 0.0152744
      noise: 0.0001367
      real_noise: 0.000180672
      score: 0.00515445
      baseline: 0.0152744
      best: 0.0152744
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
    fd:
      floor: 0.862558
      bound: 3.52122
      noise: 0.20109
      real_noise: 0.37169
      score: 0.79622
      baseline: 3.52122
      best: 2.4284
      sizes: [100, 100]
      version: 1
      params: {eps: 1.0e-06, n_subsample: 2000, seed: 42}
    feature_fd:
      floor: 34.5948
      bound: 69.0094
      noise: 3.18034
      real_noise: 3.56784
      score: 30.0597
      baseline: 69.0094
      best: 59.8008
      sizes: [100, 100]
      version: 1
      params: {eps: 1.0e-06, n_subsample: 2000, seed: 42}
    feature_mmd:
      floor: 0.000377222
      bound: 0.00611222
      noise: 0.000724542
      real_noise: 0.000194547
      score: 0.0
      baseline: 0.00611222
      best: 0.00375488
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
    feature_precision:
      floor: 0.815625
      bound: 0.55772
      noise: 0.0274522
      real_noise: 0.0480866
      score: 0.8
      baseline: 0.55772
      best: 0.587783
      sizes: [100, 100]
      version: 1
      params: {k: 3, n_subsample: 2000, seed: 42}
    feature_recall:
      floor: 0.815
      bound: 0.557066
      noise: 0.0297788
      real_noise: 0.0390628
      score: 0.86
      baseline: 0.557066
      best: 0.587132
      sizes: [100, 100]
      version: 1
      params: {k: 3, n_subsample: 2000, seed: 42}
    fed:
      floor: 0.246475
      bound: 0.514773
      noise: 0.0388928
      real_noise: 0.0340384
      score: 0.234295
      baseline: 0.514773
      best: 0.440345
      sizes: [100, 100]
      version: 1
      params: {backbone: builtin, eps: 1.0e-06, seed: 42, weights: a75f59b8e506}
    heart_rate:
      floor: 0.112253
      bound: 0.256063
      noise: 0.0349867
      real_noise: 0.0200775
      score: 0.103009
      baseline: 0.256063
      best: 0.213472
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    hrv:
      floor: 0.0894336
      bound: 0.142947
      noise: 0.0133963
      real_noise: 0.0101702
      score: 0.0820842
      baseline: 0.142947
      best: 0.131192
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    kid:
      floor: -2.35929e-05
      bound: 0.0049801
      noise: 0.000882202
      real_noise: 0.000692535
      score: -0.000150187
      baseline: 0.0049801
      best: 0.00439685
      sizes: [100, 100]
      version: 1
      params: {backbone: builtin, n_subsample: 2000, seed: 42, weights: a75f59b8e506}
    lead_correlation:
      floor: 0.032705
      bound: 0.113982
      noise: 0.00908228
      real_noise: 0.0068116
      score: 0.0405111
      baseline: 0.113982
      best: 0.0827967
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
    mae:
      floor: 0.0941886
      bound: 0.109142
      noise: 0.00128622
      real_noise: 0.00172978
      score: 0.093703
      baseline: 0.109142
      best: 0.107399
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 500, seed: 42}
    memorization_ratio:
      floor: 0.99979
      bound: 0.871376
      noise: 0.0161001
      real_noise: 0.0108086
      score: 0.961722
      baseline: 0.871376
      best: 0.886345
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
    mmd:
      floor: 0.00147828
      bound: 0.0146334
      noise: 0.00159983
      real_noise: 0.000775012
      score: 0.000912998
      baseline: 0.0146334
      best: 0.00922603
      sizes: [100, 100]
      version: 1
      params:
        kernel_bandwidths: [0.1, 1.0, 10.0]
        n_subsample: 1000
        seed: 42
    mode_coverage:
      floor: 0.89375
      bound: 0.326076
      noise: 0.0512348
      real_noise: 0.0629153
      score: 0.9
      baseline: 0.326076
      best: 0.392247
      sizes: [100, 100]
      version: 1
      params: {n_clusters: 10, n_subsample: 2000, seed: 42}
    nn_dist:
      floor: 0.832941
      bound: 0.997464
      noise: 0.0121959
      real_noise: 0.0106829
      score: 0.800942
      baseline: 0.997464
      best: 0.978287
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    p_duration:
      floor: 1.27229
      bound: 6.2723
      noise: 0.552357
      real_noise: 0.279488
      score: 1.9877
      baseline: 6.2723
      best: 6.2723
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    powerline:
      floor: 7.35943e-06
      bound: 0.00200736
      noise: 6.42613e-07
      real_noise: 1.15774e-06
      score: 5.49323e-06
      baseline: 0.00200736
      best: 0.00200736
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    pr_dist:
      floor: 0.932402
      bound: 0.883198
      noise: 0.00711177
      real_noise: 0.00413355
      score: 0.93627
      baseline: 0.883198
      best: 0.888689
      sizes: [100, 100]
      version: 1
      params: {k: 3, n_subsample: 1000, seed: 42}
    pr_interval:
      floor: 2.6339
      bound: 10.9561
      noise: 0.940851
      real_noise: 1.13222
      score: 3.45101
      baseline: 10.9561
      best: 7.63391
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    prd:
      floor: 115.976
      bound: 136.319
      noise: 1.79723
      real_noise: 2.35328
      score: 112.904
      baseline: 136.319
      best: 133.948
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 500, seed: 42}
    psd:
      floor: 0.000435787
      bound: 0.00163706
      noise: 0.000237746
      real_noise: 0.000221988
      score: 0.000560052
      baseline: 0.00163706
      best: 0.00115817
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    psnr:
      floor: 17.0123
      bound: 16.2384
      noise: 0.0833049
      real_noise: 0.0895192
      score: 17.0579
      baseline: 16.2384
      best: 16.3286
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 500, seed: 42}
    qrs_duration:
      floor: 2.02697
      bound: 9.44965
      noise: 0.500054
      real_noise: 1.27409
      score: 1.3397
      baseline: 9.44965
      best: 7.02698
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    qt_interval:
      floor: 7.30767
      bound: 27.3942
      noise: 2.41359
      real_noise: 3.54743
      score: 8.42095
      baseline: 27.3942
      best: 19.395
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    qtc:
      floor: 4.11653
      bound: 18.525
      noise: 1.46091
      real_noise: 1.02001
      score: 5.32992
      baseline: 18.525
      best: 12.6025
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    realism:
      floor: 0.43948
      bound: 0.614285
      noise: 0.0418656
      real_noise: 0.0418656
      score: 0.471684
      baseline: 0.614285
      best: 0.567801
      sizes: [200, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
      groups:
        recordings: [100.0]
        beats found: [0.0, 0.0, 0.0]
        amplitude: [0.0586332, -1.7395, 0.0157917]
        slope: [0.0487589, 2.517, 0.0178827]
        offset: [0.0357232, 0.0445148, 0.0144795]
        skewness: [0.0407531, 0.969, 0.0164617]
        peakedness: [0.0404947, 2.715, 0.019483]
        slope asymmetry: [0.0732535, -0.659, 0.0168628]
        slope peakedness: [0.154597, 2.8525, 0.0402617]
        lead balance: [0.050797, -0.1035, 0.0163618]
        steps: [0.0, -2.526, 0.0]
        unevenness: [0.0333819, -3.7885, 0.017242]
        spikes: [0.0465451, 0.1325, 0.0111847]
        fading: [0.0466193, 0.007, 0.0175656]
        seams: [0.117989, 0.002, 0.0211734]
        start: [0.0751942, -1.207, 0.0175595]
        end: [0.0113372, -1.283, 0.0259737]
        power from 0 Hz: [0.0414031, -3.7515, 0.0167621]
        power from 0.5 Hz: [0.0388126, -4.708, 0.0202168]
        low tilt: [0.0335486, -0.9955, 0.0196472]
        power from 1 Hz: [0.0575072, -3.028, 0.0247471]
        power from 2 Hz: [0.0540701, -2.6445, 0.0172653]
        power from 4 Hz: [0.0507873, -2.5025, 0.0163941]
        power from 8 Hz: [0.0561489, -2.484, 0.0157182]
        power from 14 Hz: [0.0574353, -2.891, 0.0232999]
        middle tilt: [0.0997205, -0.425, 0.0292446]
        power from 20 Hz: [0.0897109, -3.2085, 0.0320209]
        power from 30 Hz: [0.0994456, -4.686, 0.0343253]
        power from 40 Hz: [0.0396588, -6.0125, 0.0224635]
        power from 48 Hz: [0.0737944, -6.108, 0.0278286]
        high tilt: [0.118637, -0.135, 0.0361103]
        power from 70 Hz: [0.13779, -6.19, 0.0413911]
        power from 100 Hz: [0.13888, -5.9345, 0.0414453]
        power from 150 Hz: [0.138693, -5.946, 0.0416386]
        power from 200 Hz: [0.143111, -5.944, 0.0425835]
        other tones: [0.072324, 0.154, 0.0029228]
        upsampling tones: [0.053413, 0.154, 0.0119631]
        mains tones: [0.11875, 0.055, 0.0319345]
        strongest tone: [0.0753341, 0.356, 0.0403881]
        baseline correlation: [0.0500643, 0.293, 0.00615365]
        coupling: [0.0465543, 0.589, 0.0192193]
        P and T correlation: [0.0611561, 0.9495, 0.0136469]
        components: [0.143399, -1.1165, 0.0292406]
        QRS correlation: [0.0611982, 0.987, 0.0132999]
        noise correlation: [0.0770064, 0.004, 0.0112801]
        synchrony: [0.165241, 0.725, 0.038325]
        limb identities: [0.0, -3.912, 0.0]
        heart rate: [0.016602, 4.248, 0.027902]
        RR variability: [0.0227956, 2.9325, 0.0267829]
        RR extremes: [0.0279849, -3.246, 0.0266421]
        RR order: [0.112661, -0.0255, 0.0252723]
        first beat: [0.0208667, 0.664, 0.0232176]
        QRS variation: [0.0180554, -3.427, 0.0267265]
        P amplitude: [0.0548455, 0.047025, 0.0145333]
        R amplitude: [0.0692392, 0.61258, 0.0170548]
        S amplitude: [0.0773248, 0.443391, 0.022019]
        QRS amplitude: [0.0711876, -0.0475, 0.0210242]
        ST level: [0.110559, 0.000167349, 0.0360386]
        T amplitude: [0.0591402, 0.182745, 0.0145723]
        residue: [0.0390454, -4.539, 0.0209229]
        P size: [0.0188417, -2.503, 0.0348379]
        T size: [0.0548336, -1.175, 0.0230982]
        PR interval: [0.115706, 159.138, 0.0304958]
        P duration: [0.0941956, 2.377, 0.0358401]
        QT interval: [0.074707, 239.65, 0.0278874]
        QTc: [0.0996005, 261.309, 0.0403762]
        T width: [0.0648601, 3.381, 0.0357049]
        axes: [0.0516527, 0.294, 0.0212814]
        QRS duration: [0.0824205, 2.903, 0.0357547]
        lead delay: [0.0606119, -5.6875, 0.0174691]
        P found: [3.99351e-08, 0.89, 0.0864926]
        P shape: [0.0764628, 0.00493679, 0.0165105]
        QRS shape: [0.0750781, 0.0512087, 0.0123219]
        ST shape: [0.0860898, -0.000836744, 0.0241376]
        T shape: [0.0888128, 0.109446, 0.0192609]
        overall distance: [0.00716555, 0.0178614, 0.00716555]
        columns of beats found: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
        columns of amplitude: [0.8, 0.11, 0.05, 0.04, 0.1, 0.1, 0.05, 0.04, 0.04, 0.06, 0.03, 0.07, 0.12, 0.03, 0.06, 0.12, 0.11, 0.08, 0.05, 0.05, 0.09, 0.06, 0.1, 0.44, 0.02, 0.06, 0.05, 0.11, 0.04, 0.01,
          0.03, 0.07, 0.02, 0.06, 0.01, 0.0, 0.04, 0.11, 0.11, 0.06, 0.03, 0.02, 0.03, 0.01, 0.03, 0.02]
        columns of slope: [0.82, 0.05, 0.06, 0.01, 0.06, 0.05, 0.05, 0.03, 0.01, 0.02, 0.01, 0.04, 0.44, 0.06, 0.01, 0.08, 0.12, 0.06, 0.03, 0.02, 0.0, 0.02, 0.01, 0.05]
        columns of offset: [0.69, 0.05, 0.06, 0.01, 0.01, 0.08, 0.02, 0.02, 0.06, 0.01, 0.01, 0.03, 0.38, 0.03, 0.05, 0.01, 0.06, 0.03, 0.01, 0.0, 0.01, 0.03, 0.04, 0.01]
        columns of skewness: [0.75, 0.02, 0.03, 0.09, 0.04, 0.03, 0.01, 0.03, 0.04, 0.01, 0.01, 0.02, 0.46, 0.05, 0.05, 0.04, 0.06, 0.03, 0.02, 0.02, 0.05, 0.03, 0.07, 0.05]
        columns of peakedness: [0.81, 0.04, 0.03, 0.07, 0.01, 0.01, 0.0, 0.06, 0.06, 0.05, 0.05, 0.05, 0.46, 0.03, 0.02, 0.09, 0.05, 0.0, 0.01, 0.02, 0.0, 0.03, 0.04, 0.02]
        columns of slope asymmetry: [0.74, 0.08, 0.04, 0.08, 0.08, 0.1, 0.18, 0.05, 0.12, 0.08, 0.06, 0.08, 0.44, 0.04, 0.08, 0.05, 0.03, 0.05, 0.0, 0.02, 0.07, 0.0, 0.03, 0.01]
        columns of slope peakedness: [0.68, 0.28, 0.18, 0.19, 0.13, 0.21, 0.21, 0.25, 0.19, 0.23, 0.25, 0.21, 0.4, 0.02, 0.02, 0.06, 0.03, 0.04, 0.05, 0.03, 0.01, 0.0, 0.01, 0.01]
        columns of lead balance: [0.73, 0.05, 0.11, 0.04, 0.06, 0.05, 0.07, 0.02, 0.06, 0.05, 0.05, 0.41, 0.02, 0.08, 0.03, 0.02, 0.0, 0.0, 0.04, 0.06, 0.01, 0.01]
        columns of steps: [0.0, 0.0, 0.0, 0.0]
        columns of unevenness: [0.72, 0.02, 0.05, 0.06, 0.01, 0.0, 0.04, 0.0, 0.05, 0.03, 0.04, 0.04, 0.42, 0.03, 0.01, 0.01, 0.06, 0.02, 0.02, 0.04, 0.02, 0.03, 0.03, 0.02]
        columns of spikes: [0.71, 0.02, 0.03, 0.04, 0.02, 0.16, 0.06, 0.0, 0.04, 0.01, 0.0, 0.02, 0.41, 0.04, 0.01, 0.04, 0.0, 0.02, 0.04, 0.04, 0.01, 0.04, 0.03, 0.05]
        columns of fading: [0.63, 0.08, 0.32, 0.04]
        columns of start: [0.85, 0.1, 0.12, 0.09, 0.09, 0.02, 0.07, 0.53, 0.04, 0.11, 0.01, 0.06, 0.02, 0.06]
        columns of end: [0.79, 0.0, 0.0, 0.48, 0.02, 0.0]
        columns of power from 0 Hz: [0.72, 0.04, 0.06, 0.01, 0.03, 0.01, 0.08, 0.0, 0.05, 0.03, 0.02, 0.04, 0.45, 0.04, 0.01, 0.05, 0.06, 0.06, 0.06, 0.01, 0.0, 0.03, 0.05, 0.02]
        columns of power from 0.5 Hz: [0.62, 0.0, 0.07, 0.02, 0.04, 0.01, 0.02, 0.0, 0.02, 0.0, 0.04, 0.02, 0.36, 0.05, 0.04, 0.02, 0.01, 0.04, 0.05, 0.05, 0.07, 0.05, 0.05, 0.05]
        columns of low tilt: [0.73, 0.02, 0.03, 0.07, 0.0, 0.01, 0.44, 0.04, 0.05, 0.01, 0.02, 0.03]
        columns of power from 1 Hz: [0.73, 0.08, 0.0, 0.0, 0.06, 0.09, 0.05, 0.06, 0.05, 0.08, 0.05, 0.07, 0.43, 0.1, 0.07, 0.03, 0.04, 0.04, 0.04, 0.04, 0.07, 0.04, 0.07, 0.03]
        columns of power from 2 Hz: [0.76, 0.04, 0.05, 0.03, 0.09, 0.08, 0.02, 0.0, 0.05, 0.03, 0.0, 0.04, 0.41, 0.04, 0.04, 0.05, 0.11, 0.1, 0.01, 0.05, 0.0, 0.05, 0.03, 0.07]
        columns of power from 4 Hz: [0.78, 0.07, 0.03, 0.0, 0.06, 0.03, 0.03, 0.04, 0.02, 0.04, 0.03, 0.04, 0.42, 0.08, 0.07, 0.06, 0.09, 0.02, 0.04, 0.02, 0.05, 0.05, 0.09, 0.02]
        columns of power from 8 Hz: [0.76, 0.08, 0.07, 0.05, 0.1, 0.04, 0.03, 0.03, 0.01, 0.04, 0.01, 0.05, 0.42, 0.04, 0.02, 0.11, 0.11, 0.01, 0.04, 0.05, 0.05, 0.04, 0.05, 0.01]
        columns of power from 14 Hz: [0.71, 0.12, 0.02, 0.1, 0.04, 0.1, 0.08, 0.07, 0.02, 0.08, 0.06, 0.08, 0.4, 0.0, 0.02, 0.05, 0.04, 0.03, 0.0, 0.03, 0.01, 0.0, 0.03, 0.02]
        columns of middle tilt: [0.62, 0.09, 0.1, 0.11, 0.21, 0.34, 0.02, 0.08, 0.0, 0.03]
        columns of power from 20 Hz: [0.76, 0.18, 0.08, 0.01, 0.04, 0.14, 0.12, 0.14, 0.11, 0.12, 0.15, 0.11, 0.41, 0.05, 0.02, 0.04, 0.08, 0.06, 0.03, 0.02, 0.02, 0.05, 0.01, 0.05]
        columns of power from 30 Hz: [0.68, 0.14, 0.1, 0.11, 0.16, 0.15, 0.12, 0.12, 0.14, 0.15, 0.13, 0.15, 0.36, 0.04, 0.05, 0.08, 0.04, 0.03, 0.02, 0.01, 0.01, 0.03, 0.01, 0.03]
        columns of power from 40 Hz: [0.75, 0.03, 0.03, 0.04, 0.08, 0.05, 0.02, 0.02, 0.02, 0.02, 0.03, 0.04, 0.46, 0.02, 0.0, 0.08, 0.01, 0.03, 0.07, 0.03, 0.03, 0.04, 0.02, 0.05]
        columns of power from 48 Hz: [0.74, 0.12, 0.15, 0.04, 0.03, 0.01, 0.06, 0.14, 0.11, 0.07, 0.14, 0.05, 0.41, 0.05, 0.02, 0.03, 0.03, 0.01, 0.04, 0.07, 0.04, 0.04, 0.04, 0.03]
        columns of high tilt: [0.9, 0.12, 0.28, 0.04, 0.03, 0.09, 0.72, 0.0, 0.18, 0.02, 0.0, 0.03]
        columns of power from 70 Hz: [0.66, 0.21, 0.19, 0.18, 0.19, 0.19, 0.19, 0.19, 0.19, 0.19, 0.2, 0.19, 0.38, 0.0, 0.0, 0.01, 0.02, 0.0, 0.0, 0.01, 0.01, 0.0, 0.0, 0.0]
        columns of power from 100 Hz: [0.64, 0.19, 0.2, 0.2, 0.2, 0.2, 0.2, 0.19, 0.19, 0.2, 0.2, 0.2, 0.38, 0.0, 0.01, 0.01, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.01, 0.0]
        columns of power from 150 Hz: [0.66, 0.2, 0.2, 0.19, 0.19, 0.2, 0.2, 0.2, 0.2, 0.19, 0.2, 0.19, 0.39, 0.01, 0.0, 0.01, 0.0, 0.01, 0.01, 0.0, 0.01, 0.0, 0.0, 0.0]
        columns of power from 200 Hz: [0.66, 0.2, 0.2, 0.2, 0.2, 0.2, 0.21, 0.21, 0.2, 0.2, 0.2, 0.2, 0.39, 0.0, 0.01, 0.01, 0.0, 0.0, 0.01, 0.0, 0.01, 0.01, 0.0, 0.0]
        columns of upsampling tones: [0.79, 0.03, 0.0, 0.05, 0.02, 0.04, 0.03, 0.11, 0.42, 0.01, 0.05, 0.06, 0.0, 0.08, 0.09, 0.02]
        columns of mains tones: [0.64, 0.23, 0.02, 0.4, 0.02, 0.04]
        columns of strongest tone: [0.61, 0.1, 0.34, 0.02]
        columns of baseline correlation: [0.54, 0.02, 0.05, 0.08, 0.04, 0.0, 0.0, 0.02, 0.02, 0.04, 0.02, 0.07, 0.0, 0.03, 0.08, 0.07, 0.17, 0.0, 0.17, 0.0, 0.0, 0.06, 0.02, 0.03, 0.08, 0.04, 0.11, 0.08,
          0.04, 0.3, 0.03, 0.0, 0.02, 0.03, 0.04, 0.01, 0.02, 0.02, 0.02, 0.01, 0.01, 0.0, 0.0, 0.01, 0.01, 0.06, 0.01, 0.09, 0.02, 0.01, 0.01, 0.03, 0.03, 0.03, 0.01, 0.01, 0.0, 0.02]
        columns of coupling: [0.76, 0.1, 0.0, 0.04, 0.03, 0.43, 0.0, 0.07, 0.0, 0.01]
        columns of P and T correlation: [0.86, 0.01, 0.04, 0.02, 0.07, 0.02, 0.06, 0.16, 0.01, 0.0, 0.05, 0.01, 0.07, 0.1, 0.04, 0.01, 0.02, 0.02, 0.07, 0.05, 0.0, 0.0, 0.08, 0.06, 0.06, 0.03, 0.01, 0.13,
          0.19, 0.65, 0.03, 0.01, 0.01, 0.01, 0.0, 0.05, 0.12, 0.03, 0.01, 0.02, 0.01, 0.04, 0.1, 0.02, 0.01, 0.06, 0.0, 0.01, 0.03, 0.03, 0.01, 0.03, 0.0, 0.02, 0.06, 0.03, 0.1, 0.16]
        columns of QRS correlation: [0.91, 0.02, 0.0, 0.01, 0.09, 0.06, 0.06, 0.14, 0.04, 0.06, 0.03, 0.03, 0.06, 0.1, 0.01, 0.06, 0.03, 0.02, 0.06, 0.1, 0.04, 0.03, 0.08, 0.08, 0.08, 0.01, 0.02, 0.09,
          0.15, 0.71, 0.03, 0.04, 0.02, 0.08, 0.02, 0.04, 0.12, 0.01, 0.0, 0.07, 0.02, 0.05, 0.08, 0.05, 0.03, 0.01, 0.02, 0.04, 0.06, 0.02, 0.02, 0.0, 0.05, 0.11, 0.04, 0.05, 0.0, 0.12]
        columns of noise correlation: [0.85, 0.05, 0.05, 0.01, 0.1, 0.04, 0.18, 0.13, 0.01, 0.23, 0.03, 0.01, 0.07, 0.14, 0.02, 0.12, 0.02, 0.04, 0.13, 0.08, 0.1, 0.05, 0.05, 0.1, 0.07, 0.11, 0.05, 0.09,
          0.11, 0.56, 0.01, 0.07, 0.03, 0.09, 0.01, 0.11, 0.04, 0.03, 0.06, 0.1, 0.02, 0.05, 0.01, 0.08, 0.0, 0.0, 0.1, 0.08, 0.0, 0.09, 0.04, 0.01, 0.07, 0.0, 0.04, 0.02, 0.04, 0.01]
        columns of synchrony: [0.74, 0.22, 0.2, 0.18, 0.27, 0.13, 0.21, 0.21, 0.18, 0.22, 0.22, 0.22, 0.41, 0.13, 0.08, 0.03, 0.02, 0.13, 0.15, 0.14, 0.11, 0.11, 0.12, 0.1]
        columns of limb identities: [0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0, 0.0]
        columns of heart rate: [0.67, 0.02, 0.39, 0.02]
        columns of RR variability: [0.74, 0.0, 0.04, 0.44, 0.0, 0.02]
        columns of RR extremes: [0.73, 0.01, 0.01, 0.45, 0.04, 0.04]
        columns of RR order: [0.74, 0.19, 0.06, 0.38, 0.03, 0.09]
        columns of first beat: [0.52, 0.02, 0.25, 0.02]
        columns of QRS variation: [0.62, 0.01, 0.36, 0.02]
        columns of P amplitude: [0.81, 0.09, 0.01, 0.11, 0.04, 0.14, 0.07, 0.02, 0.0, 0.03, 0.02, 0.0, 0.02, 0.0, 0.02, 0.01, 0.45, 0.01, 0.05, 0.02, 0.02, 0.02, 0.04, 0.11, 0.09, 0.01, 0.05, 0.04, 0.09,
          0.04, 0.05, 0.03]
        columns of R amplitude: [0.76, 0.11, 0.05, 0.07, 0.05, 0.15, 0.12, 0.03, 0.16, 0.02, 0.05, 0.07, 0.04, 0.05, 0.01, 0.07, 0.52, 0.03, 0.11, 0.05, 0.04, 0.06, 0.07, 0.02, 0.02, 0.04, 0.01, 0.0, 0.02,
          0.06, 0.09, 0.02]
        columns of S amplitude: [0.85, 0.06, 0.03, 0.08, 0.03, 0.05, 0.0, 0.09, 0.11, 0.08, 0.07, 0.01, 0.04, 0.08, 0.07, 0.09, 0.48, 0.05, 0.06, 0.04, 0.06, 0.02, 0.04, 0.13, 0.14, 0.15, 0.05, 0.0, 0.03,
          0.11, 0.02, 0.16]
        columns of QRS amplitude: [0.82, 0.11, 0.02, 0.03, 0.06, 0.15, 0.09, 0.04, 0.13, 0.09, 0.09, 0.07, 0.04, 0.08, 0.06, 0.09, 0.46, 0.0, 0.05, 0.05, 0.03, 0.01, 0.01, 0.13, 0.11, 0.01, 0.01, 0.02,
          0.03, 0.02, 0.06, 0.04]
        columns of ST level: [0.82, 0.02, 0.16, 0.2, 0.09, 0.2, 0.18, 0.03, 0.13, 0.11, 0.12, 0.13, 0.03, 0.13, 0.1, 0.12, 0.57, 0.03, 0.13, 0.1, 0.1, 0.01, 0.14, 0.05, 0.01, 0.08, 0.1, 0.09, 0.09, 0.11,
          0.09, 0.11]
        columns of T amplitude: [0.74, 0.08, 0.03, 0.1, 0.04, 0.11, 0.07, 0.03, 0.09, 0.11, 0.07, 0.04, 0.06, 0.05, 0.02, 0.07, 0.43, 0.07, 0.02, 0.01, 0.03, 0.05, 0.01, 0.04, 0.08, 0.01, 0.04, 0.08, 0.06,
          0.0, 0.02, 0.0]
        columns of residue: [0.69, 0.01, 0.13, 0.02, 0.05, 0.0, 0.08, 0.04, 0.01, 0.02, 0.02, 0.04, 0.05, 0.04, 0.05, 0.02, 0.43, 0.04, 0.03, 0.01, 0.02, 0.01, 0.02, 0.01, 0.01, 0.05, 0.03, 0.02, 0.01,
          0.01, 0.0, 0.0]
        columns of P size: [0.8, 0.02, 0.02, 0.56, 0.02, 0.02]
        columns of T size: [0.63, 0.08, 0.01, 0.38, 0.03, 0.06]
        columns of PR interval: [0.55, 0.17, 0.13, 0.35, 0.06, 0.05]
        columns of P duration: [1.13, 0.09, 0.15, 0.94, 0.05, 0.03]
        columns of QT interval: [0.56, 0.06, 0.07, 0.33, 0.08, 0.09]
        columns of QTc: [0.62, 0.14, 0.14, 0.33, 0.0, 0.0]
        columns of T width: [0.58, 0.08, 0.34, 0.05]
        columns of axes: [0.6, 0.04, 0.09, 0.34, 0.01, 0.01]
        columns of QRS duration: [0.6, 0.11, 0.11, 0.35, 0.03, 0.02]
        columns of lead delay: [0.73, 0.1, 0.01, 0.05, 0.11, 0.08, 0.01, 0.03, 0.0, 0.05, 0.13, 0.43, 0.06, 0.01, 0.06, 0.06, 0.01, 0.06, 0.02, 0.04, 0.04, 0.02]
        columns of P found: [1.44, 0.0, 1.44, 0.0]
    snr:
      floor: 16.6106
      bound: 17.5163
      noise: 0.140357
      real_noise: 0.104769
      score: 16.8338
      baseline: 17.5163
      best: 17.4107
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    spectral_entropy:
      floor: 0.108159
      bound: 0.144233
      noise: 0.0101948
      real_noise: 0.00833937
      score: 0.108676
      baseline: 0.144233
      best: 0.137739
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    sqi:
      floor: 0.000605392
      bound: -0.0274566
      noise: 0.00384383
      real_noise: 0.00324627
      score: 0.00517064
      baseline: -0.0274566
      best: -0.0241856
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    ssim:
      floor: 0.0828806
      bound: 0.0256286
      noise: 0.00597299
      real_noise: 0.00662303
      score: 0.0956195
      baseline: 0.0256286
      best: 0.0323021
      sizes: [100, 100]
      version: 1
      params: {k1: 0.01, k2: 0.03, n_subsample: 500, seed: 42}
    st_level:
      floor: 0.00331566
      bound: 0.0133157
      noise: 0.00110298
      real_noise: 0.00163579
      score: 0.00292654
      baseline: 0.0133157
      best: 0.0133157
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    swd:
      floor: 0.172443
      bound: 0.346149
      noise: 0.013436
      real_noise: 0.0151158
      score: 0.16191
      baseline: 0.346149
      best: 0.299436
      sizes: [100, 100]
      version: 1
      params: {n_projections: 200, n_subsample: 1000, seed: 42}
    t_amplitude:
      floor: 0.0126251
      bound: 0.044027
      noise: 0.00305152
      real_noise: 0.00345389
      score: 0.00654719
      baseline: 0.044027
      best: 0.0326251
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    tails:
      floor: 0.0
      bound: 1.0
      noise: 0.0
      real_noise: 0.0
      score: 0.238465
      baseline: 1.0
      best: 1.0
      sizes: [200, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
      groups:
        recordings: [100.0]
        noisy: [1.19056, 0.709739, -0.174049]
        smooth: [1.05485, 0.877617, 0.106062]
        wandering: [0.952842, 0.802749, 0.061354]
        large: [1.22488, 0.97961, 0.166765]
        small: [1.202, 0.949995, -0.159015]
        tonal: [1.4772, 1.18089, -0.145518]
        spiky: [1.3396, 1.06684, 0.078351]
        extra beats: [0.727252, 0.58267, -0.0457658]
        reversed: [1.31507, 0.807298, -0.0775594]
        asynchronous: [1.32789, 0.939391, -0.19834]
        beats found: [0.0, 0.0, 0.0]
        amplitude: [1.78223, 1.60687, 1.14264]
        slope: [1.95604, 1.59216, 1.00744]
        offset: [1.58885, 1.38051, 0.949097]
        skewness: [1.86977, 1.68194, 1.04647]
        peakedness: [2.03451, 1.54741, 0.997604]
        slope asymmetry: [1.80621, 1.58021, 1.07263]
        slope peakedness: [1.61088, 1.48698, 0.864197]
        lead balance: [1.84615, 1.51447, 1.02964]
        steps: [0.0, 0.0, 0.0]
        unevenness: [1.97353, 1.64374, 0.942089]
        spikes: [1.81071, 1.62804, 1.1448]
        fading: [1.72848, 1.53478, 0.992484]
        seams: [3.24189, 2.85888, 1.73836]
        start: [1.99489, 1.85646, 1.08591]
        end: [1.73789, 1.48835, 0.512551]
        power from 0 Hz: [1.65095, 1.49123, 1.10982]
        power from 0.5 Hz: [1.38677, 1.2554, 0.731096]
        low tilt: [1.71638, 1.47521, 0.908885]
        power from 1 Hz: [1.99209, 1.66968, 0.871957]
        power from 2 Hz: [1.78838, 1.57435, 0.982695]
        power from 4 Hz: [1.7052, 1.51459, 0.893124]
        power from 8 Hz: [1.87392, 1.57294, 0.955627]
        power from 14 Hz: [1.9451, 1.46906, 0.95603]
        middle tilt: [1.4458, 1.25235, 0.839162]
        power from 20 Hz: [1.86943, 1.50961, 0.957644]
        power from 30 Hz: [1.38479, 1.31729, 0.832233]
        power from 40 Hz: [1.90416, 1.55444, 0.921157]
        power from 48 Hz: [1.74639, 1.39737, 0.860121]
        high tilt: [2.5218, 2.17719, 0.983566]
        power from 70 Hz: [1.42522, 1.22061, 0.56305]
        power from 100 Hz: [1.40096, 1.20248, 0.545534]
        power from 150 Hz: [1.44749, 1.21325, 0.518335]
        power from 200 Hz: [1.423, 1.24938, 0.567065]
        other tones: [2.67302, 2.31438, 1.77373]
        upsampling tones: [1.72523, 1.57571, 1.19974]
        mains tones: [1.38574, 1.26914, 0.66323]
        strongest tone: [1.4772, 1.18089, 0.490185]
        baseline correlation: [1.01279, 0.994197, 0.812417]
        coupling: [2.22379, 1.51435, 0.863626]
        P and T correlation: [3.25577, 2.41438, 1.51403]
        components: [3.00953, 2.61544, 1.01916]
        QRS correlation: [3.60417, 2.58061, 1.47184]
        noise correlation: [2.44824, 1.71788, 1.26999]
        synchrony: [1.7572, 1.57252, 0.831247]
        limb identities: [0.0, 0.0, 0.0]
        heart rate: [1.42961, 1.24634, 0.509359]
        RR variability: [1.59662, 1.41492, 0.573829]
        RR extremes: [1.64898, 1.45263, 0.679182]
        RR order: [1.43579, 1.24775, 0.727039]
        first beat: [0.905592, 0.790992, 0.474817]
        QRS variation: [1.29925, 0.998323, 0.458859]
        P amplitude: [1.77432, 1.54869, 1.00876]
        R amplitude: [2.2184, 1.79942, 1.10754]
        S amplitude: [2.08444, 1.87124, 1.21759]
        QRS amplitude: [2.18481, 1.73401, 1.1112]
        ST level: [2.67978, 2.06766, 0.924505]
        T amplitude: [1.72991, 1.49919, 0.972278]
        residue: [1.78131, 1.59868, 0.928929]
        P size: [2.16648, 1.97065, 0.530309]
        T size: [1.43384, 1.10232, 0.68782]
        PR interval: [1.50757, 1.11328, 0.53178]
        P duration: [3.26243, 3.17192, 0.557976]
        QT interval: [1.30848, 1.04905, 0.42932]
        QTc: [1.33876, 1.18408, 0.603026]
        T width: [1.26539, 1.00931, 0.437826]
        axes: [1.3646, 0.999595, 0.614488]
        QRS duration: [1.5632, 1.16338, 0.581669]
        lead delay: [1.79539, 1.55345, 1.03958]
        P found: [4.60527, 4.60527, 0.0]
        P shape: [2.62692, 2.33132, 1.57397]
        QRS shape: [2.54422, 2.15579, 1.44914]
        ST shape: [2.48358, 2.15318, 1.18858]
        T shape: [3.91318, 2.40775, 1.61583]
    validity:
      floor: 0.005
      bound: 0.07
      noise: 0.0
      real_noise: 0.00705337
      score: 0.0
      baseline: 0.07
      best: 0.05
      sizes: [200, 100]
      version: 1
      params: {seed: 42}
      groups:
        non_finite: [0.0, 100.0]
        flat: [0.0, 100.0]
        no_rhythm: [0.0, 100.0]
        huge: [0.0, 100.0]
        outlier: [0.0, 100.0]
        outlier_lead: [0.0, 100.0]
        faint: [0.0, 100.0]
        duplicate: [0.0, 100.0]
        flat_lead: [0.0, 100.0]
        dropout: [0.0, 100.0]
        clipped: [0.0, 100.0]
