"""Each scenario is a function of the rig and a contender that yields checked figures."""
