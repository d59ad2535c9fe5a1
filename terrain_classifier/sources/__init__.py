"""Where frames come from: messages, photos, video, bags, data sets and the simulated drive."""
