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
labelling: {teacher: facebook/dinov2-base, clusters: terrain}
sources:
  ycor:
    path: ycor/train
    labels: ycor
    weight: 20
    credit: "Yamaha-CMU Off-Road: Maturana, Chou, Uenoyama, Scherer, 2018. CC BY 4.0"
  rtk:
    path: rtk/train
    labels: rtk
    weight: 12
    credit: "Road Traversing Knowledge: Rateke, von Wangenheim, doi:10.17632/hssswvmjwf.1. CC BY 4.0, as third parties report it"
  deep_pavements:
    path: deep_pavements/train
    labels: deep_pavements
    weight: 22
    credit: "Deep Pavements: Kauê de Moraes Vestena, 2024. MIT; its photos are described as CC-compatible"
  taco:
    path: taco/train
    weight: 9
    credit: "TACO photos: Proença, Simões, 2020. CC BY 4.0. The ground classes are model-labelled"
  coco:
    path: coco/train
    weight: 8
    credit: >-
      COCO 2017 (Lin et al.) and COCO-Stuff (Caesar et al.). Flickr photos under CC BY 2.0 or unrestricted;
      annotations CC BY 4.0. The snow, sand and water rectangles are model-labelled
  coco_things:
    path: coco_things/train
    labels: coco_things
    weight: 4
    credit: "COCO 2017 (Lin et al.). Flickr photos under CC BY 2.0 or unrestricted; annotations CC BY 4.0"
  dnit_roads:
    path: dnit_roads/train
    labels: dnit_roads
    weight: 1.5
    credit: "Cracks and Potholes in Road Images: Passos, Cassaniga, Fernandes, Medeiros, Comunello, 2020. MIT"
  polyhaven:
    path: polyhaven/train
    unlabelled: true
    weight: 18
    credit: "Views of Poly Haven's 360° photos. CC0; for most, the origin is inferred from the name. Model-labelled"
  humus:
    path: humus/train
    unlabelled: true
    weight: 6
    credit: "Views of cube maps by Emil Persson (Humus). CC BY 3.0. Model-labelled"
  sesame_field:
    path: sesame_field/train
    unlabelled: true
    weight: 1.2
    credit: >-
      Crop and weed photos, github.com/ravirajsinh45/Crop_and_weed_detection. Apache 2.0 there, and CC BY 4.0 on the
      copy used. Model-labelled
  streetcomplete:
    path: streetcomplete/train
    unlabelled: true
    weight: 0.8
    credit: "Photos chosen by StreetComplete. CC0, public domain or CC BY. Model-labelled"
