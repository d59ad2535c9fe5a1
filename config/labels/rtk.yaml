# Road Traversing Knowledge, by index.
0: ignore                        # anything off the road
1: asphalt
2: paving
3: [dirt, gravel]                # unpaved
4: [asphalt, concrete]           # marking
5: [asphalt, concrete, paving]   # speed bump
6: ignore                        # cat's eye
7: ignore                        # drain
8: ignore                        # manhole
9: [asphalt, concrete]           # patch
10: water
11: ignore                       # pothole
12: [asphalt, concrete]          # crack
