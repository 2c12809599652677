"""The figures of the paper's tables 1 and 3 to 5."""

# PSNR and SSIM, by the length of the word.
QUALITY = {50: (30.43, 0.923), 100: (30.02, 0.919), 150: (28.87, 0.845), 200: (23.48, 0.808)}

# The share of bits right: the paper's ScreenNet, and its run of StegaStamp.
ACCURACY = {
    "JPEG 20": (0.9931, 0.9988),
    "Gaussian blur 2": (0.9823, 0.9974),
    "Dropout 0.3": (0.9963, 0.9594),
    "Cropout 0.3": (0.8673, 0.8244),
    "Crop 0.05": (0.6405, 0.6048),
    "20cm": (0.9739, 0.9658),
    "30cm": (0.9763, 0.9508),
    "40cm": (0.9969, 0.9267),
    "50cm": (0.9790, 0.9286),
    "angle30-down": (0.9713, 0.7857),
    "angle45-down": (0.9883, 0.7831),
    "angle30-up": (0.9794, 0.8197),
    "angle45-up": (0.9873, 0.7906),
}
