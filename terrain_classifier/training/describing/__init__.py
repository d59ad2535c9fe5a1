"""`joint_embedding`: classes that are known from a description, with no images (He, Lu, Liu; Akata et al.)."""
