# A pavement delivery robot: small wheels, so anything unpaved is a hazard. Asphalt may be a road.
gaits: [crawl, careful, normal]  # the safest first
unseen_cost: 45
limits: {step: 0.05, drop: 0.05, slope: 12, roughness: 0.04, height: 1.8}  # m and degrees, with a range sensor
classes:
  asphalt:    {cost: 20, gait: normal, speed: 90}
  concrete:   {cost: 0, gait: normal, speed: 100}
  paving:     {cost: 0, gait: normal, speed: 80}
  gravel:     {cost: 80, gait: crawl, speed: 30}
  dirt:       {cost: 70, gait: careful, speed: 40}
  sand:       {cost: 95, gait: crawl, speed: 15}
  grass:      {cost: 85, gait: crawl, speed: 30}
  snow:       {cost: 90, gait: crawl, speed: 15}
  water:      {cost: 95, gait: crawl, speed: 15}
  vegetation: {cost: 98, gait: crawl, speed: 15}
  obstacle:   {cost: 98, gait: crawl, speed: 15}
