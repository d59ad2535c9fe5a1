# RUGD, by colour.
0,0,0: ignore                             # void
108,64,20: dirt                           # dirt
255,229,204: sand                         # sand
0,102,0: grass                            # grass
0,255,0: vegetation                       # tree
0,153,153: obstacle                       # pole
0,128,255: water                          # water
0,0,255: sky                              # sky
255,255,0: obstacle                       # vehicle
255,0,127: obstacle                       # container or generic object
64,64,64: asphalt                         # asphalt
255,128,0: gravel                         # gravel
255,0,0: obstacle                         # building
153,76,0: dirt                            # mulch
102,102,0: [gravel, obstacle]             # rock bed
102,0,0: obstacle                         # log
0,255,128: obstacle                       # bicycle
204,153,255: obstacle                     # person
102,0,204: obstacle                       # fence
255,153,204: vegetation                   # bush
0,102,102: obstacle                       # sign
153,204,255: obstacle                     # rock
102,255,255: ignore                       # bridge
101,101,11: concrete                      # concrete
114,85,47: obstacle                       # picnic table
