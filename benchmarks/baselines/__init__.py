"""The paper's comparison: HiDDeN, StegaStamp and ScreenNet, trained on an equal budget."""
