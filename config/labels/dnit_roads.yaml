# Cracks and Potholes in Road Images, by index.
0: ignore   # outside the lane
1: asphalt
2: asphalt  # crack
3: ignore   # pothole
