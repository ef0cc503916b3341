"""The classes of the two benchmarks, with the mean sizes that VoteNet's authors published."""

from pgdet.models import ObjectClasses

SCANNET = ObjectClasses.from_table(
    {
        "cabinet": (0.76966726, 0.81160211, 0.92573741),
        "bed": (1.87685800, 1.84255952, 1.19315654),
        "chair": (0.61327999, 0.61486087, 0.71827014),
        "sofa": (1.39550063, 1.51215451, 0.83443565),
        "table": (0.97949596, 1.06751485, 0.63296875),
        "door": (0.53166301, 0.59555772, 1.75001483),
        "window": (0.96247056, 0.72462326, 1.14818682),
        "bookshelf": (0.83221924, 1.04909355, 1.68756634),
        "picture": (0.21132214, 0.42061590, 0.53728459),
        "counter": (1.44400728, 1.89708334, 0.26985747),
        "desk": (1.02942616, 1.40407966, 0.87554322),
        "curtain": (1.37664116, 0.65521793, 1.68131292),
        "refrigerator": (0.66508189, 0.71111926, 1.29885307),
        "shower curtain": (0.41999174, 0.37906947, 1.75139715),
        "toilet": (0.59359559, 0.59124924, 0.73919014),
        "sink": (0.50867595, 0.50656087, 0.30136236),
        "bathtub": (1.15115265, 1.05462960, 0.49706794),
        "garbage bin": (0.47535286, 0.49249493, 0.58021168),
    }
)
SCANNET_NYU40_IDS = (3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 14, 16, 24, 28, 33, 34, 36, 39)
# ScanNet's last class is all of NYU40's "other furniture". Scan2Cap widens it and calls it "others".
SCAN2CAP_NAMES = (*SCANNET.names[:-1], "others")

SUNRGBD = ObjectClasses.from_table(
    {
        "bed": (2.114256, 1.620300, 0.927272),
        "table": (0.791118, 1.279516, 0.718182),
        "sofa": (0.923508, 1.867419, 0.845495),
        "chair": (0.591958, 0.552978, 0.827272),
        "toilet": (0.699104, 0.454178, 0.756250),
        "desk": (0.695190, 1.346299, 0.736364),
        "dresser": (0.528526, 1.002642, 1.172878),
        "night stand": (0.500618, 0.632163, 0.683424),
        "bookshelf": (0.404671, 1.071108, 1.688889),
        "bathtub": (0.765840, 1.398258, 0.472728),
    }
)

# PointNet++'s classes for labelling ScanNet's points: each one's NYU40 id, and its weight in the calibrated accuracy.
_POINT_TABLE = {
    "wall": (1, 0.388),
    "floor": (2, 0.357),
    "chair": (5, 0.038),
    "table": (7, 0.033),
    "desk": (14, 0.017),
    "bed": (4, 0.020),
    "bookshelf": (10, 0.016),
    "sofa": (6, 0.025),
    "sink": (34, 0.002),
    "bathtub": (36, 0.002),
    "toilet": (33, 0.002),
    "curtain": (16, 0.007),
    "counter": (12, 0.006),
    "door": (8, 0.022),
    "window": (9, 0.004),
    "shower curtain": (28, 0.0004),
    "refrigerator": (24, 0.003),
    "picture": (11, 0.002),
    "cabinet": (3, 0.024),
    "other furniture": (39, 0.029),
}
POINT_CLASSES = ObjectClasses(("unannotated", *_POINT_TABLE))
POINT_NYU40_IDS, POINT_CALIBRATION = zip(*_POINT_TABLE.values(), strict=True)
