# The flat scene's drive, over hills of up to 15 degrees.
hills: {slope: 15, wavelength: 16}
boxes: []
range_sensors: [points]
