method: cnn_forest
classes:
  - {name: asphalt, colour: [90, 90, 105]}
  - {name: concrete, colour: [190, 190, 180]}
  - {name: paving, colour: [205, 110, 160]}
  - {name: gravel, colour: [150, 120, 215]}
  - {name: dirt, colour: [150, 90, 40]}
  - {name: sand, colour: [240, 210, 110]}
  - {name: grass, colour: [120, 210, 70]}
  - {name: snow, colour: [250, 250, 255]}
  - {name: water, colour: [20, 90, 230]}
  - {name: vegetation, role: upright, colour: [15, 105, 60]}
  - {name: obstacle, role: upright, colour: [230, 40, 40]}
  - {name: sky, role: sky, colour: [140, 215, 245]}
sources:
  ycor: {path: ycor/train, labels: ycor, weight: 26}
  rtk: {path: rtk/train, labels: rtk, weight: 20}
  deep_pavements: {path: deep_pavements/train, labels: deep_pavements, weight: 26}
  taco: {path: taco/train, weight: 15}
  coco: {path: coco/train, weight: 13}
augment:
  things: [obstacle]
  puddles: water
