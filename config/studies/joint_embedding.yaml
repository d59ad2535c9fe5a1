# The zero-shot paper: each repeat holds out another three classes.
base: {method: joint_embedding, features: [network, teacher]}
repeats: 10
grid:
  - {embedding.kinds: [[binary], [continuous], [vectors], [words], [hierarchy]]}
  - {embedding.combine: [cnc, cmb]}
  - {embedding.kinds: [[binary, continuous, vectors, words]]}
  - {features: [[network], [fisher]]}
  - {shuffled: true}
