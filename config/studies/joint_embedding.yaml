# The zero-shot paper: each repeat holds out another three classes.
base: {method: joint_embedding}
repeats: 10
grid:
  - {embedding.kinds: [[binary], [continuous], [vectors], [words], [hierarchy]]}
  - {embedding.combine: [cnc, cmb]}
  - {features: fisher}
  - {shuffled: true}
