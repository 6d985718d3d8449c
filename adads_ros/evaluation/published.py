"""What the paper reports for its own model. These are quoted beside ours, and never mixed with them."""

from adads_ros.evaluation.protocols import TABLES

_RMSE_AND_MAE_M = {
    "rgbdd": ((0.0607, 0.0332), (0.0597, 0.0330), (0.0597, 0.0342)),
    "tofdsr": ((0.0693, 0.0336), (0.0688, 0.0346), (0.0700, 0.0363)),
}
_RMSE_M = {
    "scannet": (0.0754, 0.0783, 0.0810, 0.0834, 0.0773),
    "nyu": (0.1197, 0.1217, 0.1289, 0.1315, 0.1206),
}
_LABEL = "The paper's own figure, for its authors' model and not measured here"


def quotations(dataset: str, protocol: str) -> list[str]:
    """A sentence for the report, if the paper has this column."""
    if dataset in _RMSE_AND_MAE_M and protocol in TABLES["table1"]:
        rmse, mae = _RMSE_AND_MAE_M[dataset][TABLES["table1"].index(protocol)]
        return [f"{_LABEL} (Table 1): RMSE {1000 * rmse:.1f} mm, MAE {1000 * mae:.1f} mm."]
    if dataset in _RMSE_M and protocol in TABLES["table2"]:
        return [f"{_LABEL} (Table 2): RMSE {1000 * _RMSE_M[dataset][TABLES['table2'].index(protocol)]:.1f} mm."]
    return []
