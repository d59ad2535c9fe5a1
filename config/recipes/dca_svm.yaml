# The shipped dca_svm. dca_svm_paper.yaml is the method without these additions.
extends: terrain
method: dca_svm
held_out: 0.06
views: 3000
plain: 0.3
patches: 100000
augment: {zoom: [1, 1.4], camera: 0.9, mosaic: 0.7, paste: 0.15, things: [obstacle]}
fusion: {step: 8, words: 64, windows: [2, 16], scales: 3, contrast: true, axes: {shape: 6, colour: 16, texture: 24}, whiten: true, cues: true}
head: {subclasses: 3, landmarks: 192, gamma: 0.3, c: 3, smoothing: 1.8}
