"""The few families under which the reports summarize the gates."""

from pytest_ecgen.metrics.privacy import PRIVACY_CHECK_NAMES

_MEMBERS = {
    "validity": "validity",
    "privacy": " ".join([*PRIVACY_CHECK_NAMES, "memorization_ratio"]),
    "morphology": (
        "realism fed kid density c2st mmd fd swd feature_fd feature_mmd feature_precision prd mae "
        "psnr ssim dtw einthoven lead_correlation pr_interval qrs_duration qt_interval qtc "
        "p_duration st_level t_amplitude mse rmse euclidean pearson cosine curve_frechet js_div "
        "ks_test"
    ),
    "rhythm": "heart_rate hrv",
    "signal quality": "tails psd spectral_entropy sqi snr baseline_wander powerline",
    "diversity": "diversity class_diversity coverage mode_coverage feature_recall pr_dist nn_dist",
    "conditioning": "subgroups label_adherence hr_adherence tstr augmentation_gain",
}
_FAMILY_BY_METRIC = {name: family for family, names in _MEMBERS.items() for name in names.split()}
OTHER_FAMILY = "other"
FAMILIES = (*_MEMBERS, OTHER_FAMILY)


def get_family(metric: str) -> str:
    return _FAMILY_BY_METRIC.get(metric, OTHER_FAMILY)
