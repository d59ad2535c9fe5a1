# Deep Pavements, by folder. asphalt, concrete, grass and gravel are classes already.
cobblestone: paving
compacted: [dirt, gravel]
concrete_plates: paving
ground: dirt
paving_stones: paving
sett: paving
