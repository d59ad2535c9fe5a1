# The shipped dca_svm. dca_svm_paper.yaml is the method without these additions.
extends: terrain
method: dca_svm
held_out: 0.06
views: 3000
patches: 75000
augment: {zoom: [1, 1.4], camera: 0.8, paste: 0.1, things: [obstacle]}
fusion: {step: 8, windows: [2, 16], scales: 3, contrast: true, axes: {shape: 10, colour: 16, texture: 24}, whiten: true, cues: true}
head: {subclasses: 3, landmarks: 288, gamma: [0.4], c: [3], smoothing: 1.5, balance: 0.4}
