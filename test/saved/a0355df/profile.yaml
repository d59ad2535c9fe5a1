gaits: [creep, amble, run]
unseen_cost: 40
classes:
  asphalt:    {cost: 2, gait: run, speed: 100}
  concrete:   {cost: 4, gait: run, speed: 95}
  paving:     {cost: 8, gait: run, speed: 85}
  gravel:     {cost: 22, gait: amble, speed: 65}
  dirt:       {cost: 12, gait: amble, speed: 75}
  sand:       {cost: 58, speed: 45}
  grass:      {cost: 28, gait: amble, speed: 55}
  snow:       {cost: 72, gait: creep, speed: 30}
  water:      {cost: 92, gait: creep, speed: 15, lethal: true}
  vegetation: {cost: 88, gait: creep, speed: 25}
  obstacle:   {cost: 98, gait: creep, speed: 20}
