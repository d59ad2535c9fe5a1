# What the joint embedding knows of terrain. All of it is model-labelled: a language model wrote it.
# Attributes run from 0 to 1, and one that is left out is 0.
attributes:
  dark: from white to black
  grey: without colour
  brown: brown, red or orange
  yellow: yellow or beige
  green: green
  blue: blue
  smooth: even, with little detail
  fine: grains or specks of a few millimetres
  coarse: separate pieces of a few centimetres
  blocks: pieces of about a hand's size
  slabs: pieces larger than a foot
  regular: a repeating pattern
  joints: gaps or seams between pieces
  straight: straight edges
  rounded: rounded shapes
  rough: deep relief, with shadows
  loose: made of things that lie loose
  fibrous: blades, strands or leaves
  gloss: wet or shiny
  built: made by people
  upright: standing above the ground
hierarchy:
  scene: ""
  ground: scene
  paved: ground
  continuous: paved
  jointed: paved
  stone_blocks: jointed
  cast_blocks: jointed
  unpaved: ground
  soil: unpaved
  granular: unpaved
  organic: unpaved
  wet: ground
  above: scene
classes:
  asphalt:
    description: dark grey smooth road surface with a fine speckled grain, flat and without joints
    parent: continuous
    attributes: {dark: 0.8, grey: 0.9, smooth: 0.8, fine: 0.5, gloss: 0.1, built: 1}
  concrete:
    description: light grey smooth cement surface with a faint fine grain and stains, flat and without joints
    parent: continuous
    attributes: {dark: 0.25, grey: 0.85, yellow: 0.15, smooth: 0.9, fine: 0.4, straight: 0.1, built: 1}
  paving:
    description: flat grey or red bricks, stones or slabs laid in a regular pattern with straight joints
    parent: jointed
    attributes: {dark: 0.45, grey: 0.7, brown: 0.25, smooth: 0.3, blocks: 0.8, slabs: 0.4, regular: 0.9, joints: 1, straight: 0.8, rounded: 0.2, rough: 0.3, built: 1}
  gravel:
    description: many small loose grey and brown stones and pebbles, a coarse rough grain with dark shadows
    parent: granular
    attributes: {dark: 0.45, grey: 0.7, brown: 0.25, yellow: 0.15, fine: 0.4, coarse: 1, blocks: 0.1, joints: 0.2, rounded: 0.6, rough: 0.9, loose: 1, built: 0.2}
  dirt:
    description: bare brown or red earth, a soft natural soil with a fine dusty grain and tracks
    parent: soil
    attributes: {dark: 0.5, grey: 0.15, brown: 0.95, yellow: 0.3, smooth: 0.6, fine: 0.6, coarse: 0.2, rough: 0.3, loose: 0.5}
  sand:
    description: light yellow or beige loose sand, a soft very fine grain with ripples and footprints
    parent: granular
    attributes: {dark: 0.25, grey: 0.2, brown: 0.4, yellow: 0.9, smooth: 0.6, fine: 0.9, rounded: 0.3, rough: 0.3, loose: 1}
  grass:
    description: green lawn of dense thin blades and leaves, a soft natural plant cover with a fine grain
    parent: organic
    attributes: {dark: 0.5, green: 1, yellow: 0.2, smooth: 0.15, fine: 0.7, coarse: 0.2, rough: 0.5, loose: 0.2, fibrous: 1}
  snow:
    description: bright white soft smooth snow with blue shadows and tracks
    parent: wet
    attributes: {grey: 0.7, blue: 0.3, smooth: 0.9, fine: 0.2, rounded: 0.3, rough: 0.15, loose: 0.7, gloss: 0.3}
  water:
    description: a wet shiny smooth puddle of brown or grey water that reflects the sky
    parent: wet
    attributes: {dark: 0.45, grey: 0.5, brown: 0.4, blue: 0.3, smooth: 1, rounded: 0.3, gloss: 1}
  vegetation:
    description: tall dark green bushes and trees with rough leaves and brown branches
    parent: above
    attributes: {dark: 0.75, green: 0.85, brown: 0.3, fine: 0.3, coarse: 0.6, rough: 1, fibrous: 0.9, upright: 1}
  obstacle:
    description: a tall solid object with sharp edges, such as a person, a vehicle, a fence or a wall
    parent: above
    attributes: {dark: 0.55, grey: 0.5, brown: 0.2, blue: 0.2, smooth: 0.5, slabs: 0.7, straight: 0.7, rounded: 0.3, rough: 0.4, gloss: 0.3, built: 0.9, upright: 1}
  sky:
    description: bright blue or white smooth open sky with clouds
    parent: above
    attributes: {dark: 0.05, grey: 0.4, blue: 0.8, smooth: 1, upright: 0.5}
  # The other classes of Deep Pavements.
  cobblestone:
    description: rounded irregular grey stones set in the ground, a rough bumpy pattern with dark joints
    parent: stone_blocks
    attributes: {dark: 0.5, grey: 0.75, brown: 0.2, yellow: 0.1, coarse: 0.5, blocks: 0.9, regular: 0.35, joints: 0.9, straight: 0.15, rounded: 1, rough: 0.9, loose: 0.1, built: 0.8}
  sett:
    description: small square grey cut stones laid in rows, a regular rough pattern with dark joints
    parent: stone_blocks
    attributes: {dark: 0.55, grey: 0.85, brown: 0.1, smooth: 0.1, coarse: 0.2, blocks: 1, regular: 0.8, joints: 1, straight: 0.65, rounded: 0.4, rough: 0.6, built: 1}
  paving_stones:
    description: flat grey or red concrete bricks laid in a regular pattern with thin straight joints
    parent: cast_blocks
    attributes: {dark: 0.4, grey: 0.65, brown: 0.3, smooth: 0.4, fine: 0.1, blocks: 0.9, slabs: 0.25, regular: 1, joints: 0.9, straight: 1, rough: 0.2, built: 1}
  concrete_plates:
    description: large flat smooth grey concrete slabs with a few long straight joints
    parent: cast_blocks
    attributes: {dark: 0.35, grey: 0.85, yellow: 0.1, smooth: 0.7, fine: 0.25, blocks: 0.2, slabs: 1, regular: 0.7, joints: 0.7, straight: 1, rough: 0.05, built: 1}
  compacted:
    description: light grey or beige packed earth with small scattered stones, flat with a fine dusty grain
    parent: soil
    attributes: {dark: 0.3, grey: 0.55, brown: 0.35, yellow: 0.4, smooth: 0.55, fine: 0.8, coarse: 0.35, rounded: 0.1, rough: 0.25, loose: 0.5, built: 0.3}
  ground:
    description: bare brown or red earth, a soft natural soil with a fine dusty grain and tracks
    parent: soil
    attributes: {dark: 0.5, grey: 0.15, brown: 0.95, yellow: 0.3, smooth: 0.6, fine: 0.6, coarse: 0.2, rough: 0.3, loose: 0.5}
