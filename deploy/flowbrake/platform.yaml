# The operator's terms for every workspace; see docs/platform.md. The console sends this file at each of its starts.
defaults:
  preset: adaptive

# No tenant can lift a ceiling. For example:
#
# ceilings:
#   steps_an_hour: {email: 5000}
#   starts_a_minute: 2000
# workspaces:
#   acme:
#     ceilings: {starts_a_minute: 10000}
