# A tracked robot: soft ground is no trouble, but water and undergrowth are.
gaits: [crawl, traction, cruise]  # the safest first
unseen_cost: 40
limits: {step: 0.2, drop: 0.15, slope: 30, roughness: 0.12, height: 1.5}  # m and degrees, with a range sensor
classes:
  asphalt:    {cost: 5, gait: cruise, speed: 100}
  concrete:   {cost: 5, gait: cruise, speed: 100}
  paving:     {cost: 10, gait: cruise, speed: 80}
  gravel:     {cost: 5, gait: cruise, speed: 90}
  dirt:       {cost: 0, gait: cruise, speed: 100}
  sand:       {cost: 25, gait: traction, speed: 70}
  grass:      {cost: 15, gait: cruise, speed: 85, through: 0.3}
  snow:       {cost: 30, gait: traction, speed: 60}
  water:      {cost: 90, gait: crawl, speed: 25}
  vegetation: {cost: 80, gait: crawl, speed: 25}
  obstacle:   {cost: 98, gait: crawl, speed: 25}
