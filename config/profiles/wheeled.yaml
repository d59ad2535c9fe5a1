# A wheeled field robot: it keeps to roads and trails, and can bog down.
gaits: [crawl, off_road, road]  # the safest first
unseen_cost: 35
limits: {step: 0.07, drop: 0.07, slope: 20, roughness: 0.06, height: 1.5}  # m and degrees, with a range sensor
classes:
  asphalt:    {cost: 0, gait: road, speed: 100}
  concrete:   {cost: 0, gait: road, speed: 100}
  paving:     {cost: 5, gait: road, speed: 80}
  gravel:     {cost: 15, gait: off_road, speed: 70}
  dirt:       {cost: 15, gait: off_road, speed: 70}
  sand:       {cost: 75, gait: crawl, speed: 35}
  grass:      {cost: 50, gait: off_road, speed: 50}
  snow:       {cost: 80, gait: crawl, speed: 30}
  water:      {cost: 95, gait: crawl, speed: 20}
  vegetation: {cost: 95, gait: crawl, speed: 20}
  obstacle:   {cost: 98, gait: crawl, speed: 20}
