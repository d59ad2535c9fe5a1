# Yamaha-CMU Off-Road, by palette index. Its trails name no material.
0: ignore
1: [dirt, gravel]  # smooth trail
2: grass
3: [dirt, gravel]  # rough trail
4: water
5: obstacle
6: vegetation      # low
7: vegetation      # high
8: sky
