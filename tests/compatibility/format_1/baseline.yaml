# Written by pytest --ecgen-update. Your own limits go in limits.yaml.
format: 1
real:
  fingerprint: 756a5edd8708600f
  recordings: 200
  leads: [I, II, III, aVR, aVL, aVF, V1, V2, V3, V4, V5, V6]
  fs: 100
  samples: 500
compared:
  gan:
    leads: [I, II, III, aVR, aVL, aVF, V1, V2, V3, V4, V5, V6]
    fs: 100
    samples: 500
generators:
  gan:
    baseline_wander:
      floor: 0.049732
      bound: 0.0736415
      noise: 0.00371032
      score: 0.0586314
      baseline: 0.0736415
      best: 0.0736415
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    c2st:
      floor: 0.49625
      bound: 0.754521
      noise: 0.03788
      score: 0.72
      baseline: 0.754521
      best: 0.754521
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
    class_diversity:
      floor: 20.4156
      bound: 25.0925
      noise: 0.828991
      score: 26.7167
      baseline: 26.7167
      best: 26.7167
      sizes: [100, 100]
      version: 1
      params: {distance: euclidean, n_subsample: 250, seed: 42}
    copies:
      floor: 0.0
      bound: 0.01
      noise: 0.0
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
      bound: 0.841397
      noise: 0.065142
      score: 0.85
      baseline: 0.841397
      best: 0.841397
      sizes: [100, 100]
      version: 1
      params: {backbone: builtin, k: 5, n_subsample: 2000, seed: 42, weights: a75f59b8e506}
    density:
      floor: 1.002
      bound: 0.471546
      noise: 0.0647132
      score: 0.702
      baseline: 0.471546
      best: 0.471546
      sizes: [100, 100]
      version: 1
      params: {backbone: builtin, k: 5, n_subsample: 2000, seed: 42, weights: a75f59b8e506}
    diversity:
      floor: 18.711
      bound: 22.6248
      noise: 0.729681
      score: 24.3979
      baseline: 24.3979
      best: 24.3979
      sizes: [100, 100]
      version: 1
      params: {distance: euclidean, n_subsample: 250, seed: 42}
    dtw:
      floor: 1.45716
      bound: 1.69019
      noise: 0.0508869
      score: 1.73712
      baseline: 1.73712
      best: 1.73712
      sizes: [100, 100]
      version: 1
      params: {downsample: 5, n_pairs: 200, seed: 42, window: 0.1}
    einthoven:
      floor: 0.0053223
      bound: 0.0153224
      noise: 0.000151291
      score: 0.00513249
      baseline: 0.0153224
      best: 0.0153224
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
    fd:
      floor: 0.663932
      bound: 1.45751
      noise: 1.54753
      score: 6.12995
      baseline: 6.12995
      best: 6.12995
      sizes: [100, 100]
      version: 1
      params: {eps: 1.0e-06, n_subsample: 2000, seed: 42}
    feature_fd:
      floor: 34.8194
      bound: 59.8765
      noise: 8.14113
      score: 58.7876
      baseline: 59.8765
      best: 59.8765
      sizes: [100, 100]
      version: 1
      params: {eps: 1.0e-06, n_subsample: 2000, seed: 42}
    feature_mmd:
      floor: 0.000304042
      bound: 0.00321992
      noise: 0.00452118
      score: 0.0164369
      baseline: 0.0164369
      best: 0.0164369
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
    feature_precision:
      floor: 0.831562
      bound: 0.604062
      noise: 0.0452689
      score: 0.73
      baseline: 0.604062
      best: 0.604062
      sizes: [100, 100]
      version: 1
      params: {k: 3, n_subsample: 2000, seed: 42}
    feature_recall:
      floor: 0.825625
      bound: 0.584543
      noise: 0.0425777
      score: 0.81
      baseline: 0.584543
      best: 0.584543
      sizes: [100, 100]
      version: 1
      params: {k: 3, n_subsample: 2000, seed: 42}
    fed:
      floor: 0.266069
      bound: 0.439308
      noise: 0.0810624
      score: 0.597363
      baseline: 0.597363
      best: 0.597363
      sizes: [100, 100]
      version: 1
      params: {backbone: builtin, eps: 1.0e-06, seed: 42, weights: a75f59b8e506}
    heart_rate:
      floor: 0.11506
      bound: 0.241548
      noise: 0.0205293
      score: 0.087313
      baseline: 0.241548
      best: 0.241548
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    hrv:
      floor: 0.0557079
      bound: 0.0856643
      noise: 0.0109449
      score: 0.0682605
      baseline: 0.0856643
      best: 0.0856643
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    kid:
      floor: -9.85841e-05
      bound: 0.00343119
      noise: 0.0035845
      score: 0.0154174
      baseline: 0.0154174
      best: 0.0154174
      sizes: [100, 100]
      version: 1
      params: {backbone: builtin, n_subsample: 2000, seed: 42, weights: a75f59b8e506}
    label_adherence:
      floor: 0.72375
      bound: 0.440483
      noise: 0.0269641
      score: 0.7184
      baseline: 0.440483
      best: 0.440483
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
    lead_correlation:
      floor: 0.0305676
      bound: 0.0776342
      noise: 0.00827585
      score: 0.0218549
      baseline: 0.0776342
      best: 0.0776342
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
    mae:
      floor: 0.0918825
      bound: 0.105037
      noise: 0.00188692
      score: 0.101084
      baseline: 0.105037
      best: 0.105037
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 500, seed: 42}
    memorization_ratio:
      floor: 0.994807
      bound: 0.826002
      noise: 0.0186948
      score: 0.968586
      baseline: 0.826002
      best: 0.826002
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
    mmd:
      floor: 0.0020533
      bound: 0.0107058
      noise: 0.0151535
      score: 0.0732915
      baseline: 0.0732915
      best: 0.0732915
      sizes: [80, 80]
      version: 1
      params:
        kernel_bandwidths: [0.1, 1.0, 10.0]
        n_subsample: 80
        seed: 42
    mmd[lead=II]:
      floor: 0.00222078
      bound: 0.0241545
      noise: 0.0274463
      score: 0.106976
      baseline: 0.106976
      best: 0.106976
      sizes: [80, 80]
      version: 1
      params:
        kernel_bandwidths: [0.1, 1.0, 10.0]
        n_subsample: 80
        seed: 42
    mode_coverage:
      floor: 0.90625
      bound: 0.367376
      noise: 0.0619139
      score: 1.0
      baseline: 0.367376
      best: 0.367376
      sizes: [100, 100]
      version: 1
      params: {n_clusters: 10, n_subsample: 2000, seed: 42}
    nn_dist:
      floor: 0.899312
      bound: 1.03528
      noise: 0.0259209
      score: 0.952064
      baseline: 1.03528
      best: 1.03528
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    p_duration:
      floor: 1.46728
      bound: 6.46729
      noise: 0.347431
      score: 1.02441
      baseline: 6.46729
      best: 6.46729
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    powerline:
      floor: 3.28315e-05
      bound: 0.00203284
      noise: 5.84353e-06
      score: 3.81454e-05
      baseline: 0.00203284
      best: 0.00203284
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    pr_dist:
      floor: 0.928619
      bound: 0.884636
      noise: 0.0132174
      score: 0.916497
      baseline: 0.884636
      best: 0.884636
      sizes: [100, 100]
      version: 1
      params: {k: 3, n_subsample: 1000, seed: 42}
    pr_dist.recall:
      floor: 0.930547
      bound: 0.848787
      noise: 0.0185091
      score: 0.9325
      baseline: 0.848787
      best: 0.848787
      sizes: [100, 100]
      version: 1
      params: {k: 3, n_subsample: 1000, seed: 42}
    pr_interval:
      floor: 3.16582
      bound: 8.85835
      noise: 0.711311
      score: 2.54892
      baseline: 8.85835
      best: 8.85835
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    prd:
      floor: 110.265
      bound: 138.736
      noise: 4.36708
      score: 126.93
      baseline: 138.736
      best: 138.736
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 500, seed: 42}
    psd:
      floor: 0.00200716
      bound: 0.00413701
      noise: 0.000672213
      score: 0.00256038
      baseline: 0.00413701
      best: 0.00413701
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    psd[where.MI=1]:
      floor: 0.00422438
      bound: 0.00997026
      noise: 0.00146482
      score: 0.00681471
      baseline: 0.00997026
      best: 0.00997026
      sizes: [50, 50]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    psnr:
      floor: 16.8502
      bound: 16.1661
      noise: 0.16137
      score: 16.1356
      baseline: 16.1356
      best: 16.1356
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 500, seed: 42}
    qrs_duration:
      floor: 2.03055
      bound: 7.03055
      noise: 0.52793
      score: 1.58678
      baseline: 7.03055
      best: 7.03055
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    qt_interval:
      floor: 6.88953
      bound: 20.6349
      noise: 2.28266
      score: 7.36802
      baseline: 20.6349
      best: 20.6349
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    qtc:
      floor: 3.9158
      bound: 10.5
      noise: 1.45106
      score: 4.87764
      baseline: 10.5
      best: 10.5
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    realism:
      floor: 0.425998
      bound: 0.579075
      noise: 0.0466962
      score: 1.08953
      baseline: 1.08953
      best: 1.08953
      sizes: [200, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
      groups:
        recordings: [100.0]
        beats found: [0.0, 0.0]
        amplitude: [0.416101, -1.5185]
        slope: [0.351051, 2.576]
        offset: [0.372544, 0.0603328]
        skewness: [0.0453987, 1.14]
        peakedness: [0.0423604, 2.7815]
        slope asymmetry: [0.0280701, -0.8675]
        slope peakedness: [0.0189473, 3.01]
        lead balance: [0.0762529, -0.14]
        steps: [0.0, -2.526]
        unevenness: [0.0517942, -3.5315]
        spikes: [0.0609377, 0.0455]
        fading: [0.130214, 0.01]
        seams: [0.102482, -0.0005]
        start: [0.0575166, -1.2515]
        end: [0.0460348, -1.237]
        power from 0 Hz: [0.227627, -3.482]
        power from 0.5 Hz: [0.15874, -4.3015]
        low tilt: [0.0431011, -1.0165]
        power from 1 Hz: [0.32196, -2.784]
        power from 2 Hz: [0.352011, -2.408]
        power from 4 Hz: [0.371252, -2.2495]
        power from 8 Hz: [0.358849, -2.22]
        power from 14 Hz: [0.315336, -2.6845]
        middle tilt: [0.0566141, -0.444]
        power from 20 Hz: [0.29132, -3.027]
        power from 30 Hz: [0.158401, -4.3915]
        power from 40 Hz: [0.269793, -5.345]
        power from 48 Hz: [0.295267, -6.2745]
        high tilt: [0.0672188, -0.8665]
        other tones: [0.0704601, 0.145]
        upsampling tones: [0.0484884, -0.004]
        mains tones: [0.0330172, -0.0685]
        strongest tone: [0.075885, 0.356]
        baseline correlation: [0.0518233, -0.018]
        coupling: [0.0291631, 0.567]
        P and T correlation: [0.0505117, 0.961]
        components: [0.0494248, -1.1995]
        QRS correlation: [0.0403094, 0.9845]
        synchrony: [0.0600681, 0.811]
        limb identities: [0.0, -3.912]
        heart rate: [0.0232925, 4.254]
        RR variability: [0.0386519, 2.903]
        RR extremes: [0.0450525, -3.549]
        RR order: [0.040752, -0.329]
        first beat: [0.0508435, 0.68]
        QRS variation: [0.0597906, -3.47]
        P amplitude: [0.196594, 0.0622601]
        R amplitude: [0.354034, 0.797231]
        S amplitude: [0.322179, 0.558917]
        QRS amplitude: [0.369866, 0.188]
        ST level: [0.106335, -0.00117314]
        T amplitude: [0.317856, 0.22541]
        residue: [0.286353, -4.1685]
        P size: [0.139877, -2.3095]
        T size: [0.252102, -0.9475]
        PR interval: [0.104795, 150.07]
        P duration: [0.0212233, 2.377]
        QT interval: [0.0169572, 241.171]
        QTc: [0.0439688, 264.898]
        T width: [0.0484959, 3.4055]
        axes: [0.0403705, 0.4325]
        QRS duration: [0.0381248, 2.875]
        lead delay: [0.0399496, -6.034]
        P found: [0.0230264, 0.89]
        P shape: [0.145257, 0.000586569]
        QRS shape: [0.241126, 0.0708073]
        ST shape: [0.113798, -0.00117314]
        T shape: [0.176318, 0.125777]
    snr:
      floor: 4.97833
      bound: 6.03025
      noise: 0.140203
      score: 4.97255
      baseline: 6.03025
      best: 6.03025
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    spectral_entropy:
      floor: 0.118166
      bound: 0.151804
      noise: 0.00915355
      score: 0.110373
      baseline: 0.151804
      best: 0.151804
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    sqi:
      floor: -0.0038685
      bound: -0.0365418
      noise: 0.0053547
      score: -0.0182181
      baseline: -0.0365418
      best: -0.0365418
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    ssim:
      floor: 0.130325
      bound: 0.0655075
      noise: 0.00649105
      score: 0.0968569
      baseline: 0.0655075
      best: 0.0655075
      sizes: [100, 100]
      version: 1
      params: {k1: 0.01, k2: 0.03, n_subsample: 500, seed: 42}
    st_level:
      floor: 0.00254167
      bound: 0.0125417
      noise: 0.000613964
      score: 0.00224235
      baseline: 0.0125417
      best: 0.0125417
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    swd:
      floor: 0.166022
      bound: 0.247065
      noise: 0.0751141
      score: 0.64899
      baseline: 0.64899
      best: 0.64899
      sizes: [100, 100]
      version: 1
      params: {n_projections: 200, n_subsample: 1000, seed: 42}
    t_amplitude:
      floor: 0.0130684
      bound: 0.0372093
      noise: 0.00969669
      score: 0.069066
      baseline: 0.069066
      best: 0.069066
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 1000, seed: 42}
    tstr:
      floor: 0.687963
      bound: 0.388744
      noise: 0.0887242
      score: 0.724473
      baseline: 0.388744
      best: 0.388744
      sizes: [100, 100]
      version: 1
      params: {n_subsample: 2000, seed: 42}
    validity:
      floor: 0.0
      bound: 0.05
      noise: 0.0
      score: 0.0
      baseline: 0.05
      best: 0.05
      sizes: [200, 100]
      version: 1
      params: {seed: 42}
      groups:
        non_finite: [0.0, 100.0]
        flat: [0.0, 100.0]
        no_rhythm: [0.0, 100.0]
        huge: [0.0, 100.0]
        faint: [0.0, 100.0]
        duplicate: [0.0, 100.0]
        flat_lead: [0.0, 100.0]
        dropout: [0.0, 100.0]
        clipped: [0.0, 100.0]
