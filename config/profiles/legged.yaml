# A walking robot: it crosses most ground, with a gait to suit it.
gaits: [crawl, walk, trot]  # the safest first
unseen_cost: 35
limits: {step: 0.2, drop: 0.2, slope: 30, roughness: 0.12, height: 1.2}  # m and degrees, with a range sensor
classes:
  asphalt:    {cost: 0, gait: trot, speed: 100}
  concrete:   {cost: 0, gait: trot, speed: 100}
  paving:     {cost: 5, gait: trot, speed: 90}
  gravel:     {cost: 25, gait: walk, speed: 60}
  dirt:       {cost: 10, gait: trot, speed: 80}
  sand:       {cost: 55, gait: walk, speed: 45}
  grass:      {cost: 20, gait: walk, speed: 70, through: 0.5}
  snow:       {cost: 70, gait: crawl, speed: 30}
  water:      {cost: 90, gait: crawl, speed: 25}
  vegetation: {cost: 85, gait: crawl, speed: 25}
  obstacle:   {cost: 98, gait: crawl, speed: 25}
