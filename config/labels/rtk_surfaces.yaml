# Road Traversing Knowledge, for scoring its three surfaces and nothing else.
0: ignore                                 # anything off the road
1: [asphalt, concrete]                    # asphalt
2: paving                                 # paving
3: [dirt, gravel, sand]                   # unpaved
4: [asphalt, concrete]                    # marking
5: ignore                                 # speed bump
6: ignore                                 # cat's eye
7: ignore                                 # drain
8: ignore                                 # manhole
9: ignore                                 # patch
10: ignore                                # puddle
11: ignore                                # pothole
12: ignore                                # crack
