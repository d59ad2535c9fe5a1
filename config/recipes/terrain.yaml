# The classes and the data of the shipped models. Other recipes extend this one.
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
  ycor:
    path: ycor/train
    labels: ycor
    weight: 26
    credit: "Yamaha-CMU Off-Road: Maturana, Chou, Uenoyama, Scherer, 2018. CC BY 4.0"
  rtk:
    path: rtk/train
    labels: rtk
    weight: 20
    credit: "Road Traversing Knowledge: Rateke, von Wangenheim, doi:10.17632/hssswvmjwf.1. CC BY 4.0, as third parties report it"
  deep_pavements:
    path: deep_pavements/train
    labels: deep_pavements
    weight: 29
    credit: "Deep Pavements: Kauê de Moraes Vestena, 2024. MIT; its photos are described as CC-compatible"
  taco:
    path: taco/train
    weight: 13
    credit: "TACO photos: Proença, Simões, 2020. CC BY 4.0. The ground classes are model-labelled"
  coco:
    path: coco/train
    weight: 12
    credit: >-
      COCO 2017 (Lin et al.) and COCO-Stuff (Caesar et al.). Flickr photos under CC BY 2.0 or unrestricted;
      annotations CC BY 4.0. The snow, sand and water rectangles are model-labelled
