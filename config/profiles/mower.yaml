# A mower: it keeps to the grass, and crosses a path only to reach more of it.
gaits: [crawl, transit, mow]  # the safest first; only the last should turn the blades
unseen_cost: 35
limits: {step: 0.04, drop: 0.04, slope: 22, roughness: 0.06, height: 0.5}  # m and degrees, with a range sensor
classes:
  asphalt:    {cost: 80, gait: transit, speed: 50}
  concrete:   {cost: 60, gait: transit, speed: 70}
  paving:     {cost: 60, gait: transit, speed: 70}
  gravel:     {cost: 85, gait: crawl, speed: 30}
  dirt:       {cost: 70, gait: transit, speed: 50}
  sand:       {cost: 90, gait: crawl, speed: 20}
  grass:      {cost: 0, gait: mow, speed: 100, through: 0.15}
  snow:       {cost: 90, gait: crawl, speed: 20}
  water:      {cost: 98, gait: crawl, speed: 20}
  vegetation: {cost: 98, gait: crawl, speed: 20}
  obstacle:   {cost: 98, gait: crawl, speed: 20}
