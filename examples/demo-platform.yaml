# The platform file of examples/demo.py: what its operator sets for every tenant.
defaults: {preset: adaptive}
ceilings:
  steps_an_hour: {email: 2000, message: 40}   # the second is low, so that the demo meets it
  workflows: 50
workspaces:
  shop:
    ceilings: {steps_an_hour: {email: 25}}
