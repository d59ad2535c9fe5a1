# Names for clusters of facebook/dinov2-base's features, whose centres are in terrain.npy. They are model-labelled,
# from the contact sheets of scripts/find_clusters.py. A mixed cluster has no entry.
# Indoor floors are paving, stairs and boulders obstacles, and deep leaf litter is grass: it hides what is under it.
0: paving
1: grass
2: obstacle
3: dirt
4: asphalt
5: dirt
6: [dirt, grass]
7: obstacle
8: grass
9: [asphalt, concrete, paving]
11: vegetation
12: asphalt
13: obstacle
14: [dirt, grass]
15: obstacle
16: vegetation
17: [snow, paving]
19: [concrete, paving]
20: asphalt
21: obstacle
22: paving
23: vegetation
24: paving
25: water
26: asphalt
27: obstacle
28: obstacle
30: vegetation
32: paving
33: gravel
34: grass
35: grass
37: grass
38: obstacle
40: obstacle
41: paving
43: [dirt, gravel, sand]
44: obstacle
45: obstacle
46: [vegetation, obstacle]
47: obstacle
48: obstacle
49: grass
52: snow
54: obstacle
55: obstacle
56: asphalt
57: vegetation
58: [asphalt, concrete, paving]
59: [asphalt, concrete, paving]
60: paving
61: [dirt, gravel]
62: paving
63: obstacle
64: [vegetation, obstacle]
65: obstacle
66: obstacle
67: obstacle
68: obstacle
69: water
70: grass
71: [snow, paving]
72: [vegetation, obstacle]
73: water
74: vegetation
75: asphalt
76: [concrete, paving]
77: [water, obstacle]
79: dirt
80: sky
81: paving
82: obstacle
83: obstacle
84: dirt
86: sky
87: water
88: dirt
89: [dirt, gravel]
90: paving
91: [dirt, grass]
92: obstacle
93: water
94: obstacle
95: paving
96: water
97: concrete
98: paving
99: vegetation
100: obstacle
103: grass
104: obstacle
105: obstacle
106: concrete
107: obstacle
108: vegetation
109: grass
110: paving
112: paving
113: obstacle
114: [asphalt, concrete, paving]
115: obstacle
116: obstacle
117: [asphalt, concrete, paving]
118: asphalt
119: obstacle
120: sky
121: vegetation
122: [vegetation, obstacle]
123: snow
124: vegetation
126: vegetation
127: [asphalt, concrete, paving]
128: asphalt
129: paving
130: paving
131: [asphalt, concrete, paving]
132: paving
134: sand
135: asphalt
136: [grass, vegetation]
137: paving
138: paving
139: paving
140: obstacle
141: [concrete, paving]
142: [concrete, paving]
143: [dirt, gravel, grass]
144: obstacle
145: [asphalt, concrete, paving]
146: paving
147: obstacle
148: [dirt, grass]
150: water
151: [dirt, grass]
152: grass
153: sky
154: asphalt
155: obstacle
156: vegetation
158: obstacle
160: concrete
161: obstacle
162: obstacle
163: obstacle
164: [concrete, paving]
166: obstacle
167: concrete
168: obstacle
169: obstacle
171: obstacle
172: paving
173: sky
174: [water, obstacle]
175: paving
176: obstacle
177: vegetation
178: snow
179: [dirt, gravel, obstacle]
180: asphalt
181: concrete
182: unknown
183: grass
185: asphalt
186: dirt
187: obstacle
188: obstacle
190: paving
192: paving
193: paving
194: paving
195: obstacle
196: obstacle
197: [dirt, gravel]
198: vegetation
199: snow
200: dirt
201: obstacle
202: obstacle
204: snow
205: [dirt, gravel]
206: unknown
207: obstacle
208: grass
209: grass
210: vegetation
211: dirt
212: obstacle
213: paving
214: obstacle
216: obstacle
217: grass
218: obstacle
219: obstacle
220: grass
221: grass
222: paving
224: sky
225: obstacle
226: obstacle
228: obstacle
229: paving
230: sky
232: obstacle
233: obstacle
234: paving
235: obstacle
237: sky
238: obstacle
239: grass
240: [dirt, gravel, obstacle]
242: [grass, vegetation]
243: grass
244: paving
245: paving
247: obstacle
248: asphalt
249: sky
250: [dirt, gravel, obstacle]
251: obstacle
252: paving
253: obstacle
254: snow
255: asphalt
256: vegetation
257: obstacle
258: asphalt
259: [asphalt, concrete, paving]
260: obstacle
261: obstacle
262: obstacle
263: paving
265: paving
266: paving
267: [grass, vegetation]
268: obstacle
270: obstacle
271: [concrete, paving]
272: asphalt
273: paving
274: vegetation
275: obstacle
276: dirt
277: obstacle
278: gravel
279: [asphalt, concrete]
280: grass
281: obstacle
282: [dirt, gravel]
283: asphalt
284: unknown
285: paving
286: obstacle
287: [dirt, gravel]
