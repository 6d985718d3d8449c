# How one frame went. The stamp and frame id are the colour image's, as on every other output.
std_msgs/Header header

string model
string device

# From the pair's arrival to the publication of its outputs, and the model's share of that.
float64 latency_s
float64 inference_s

# The ToF stamp, with sync.offset_s added, minus the colour stamp.
float64 skew_s

# The second stage's timestep, 0 with that stage off, and the first stage's mean sigma that chose it.
# In the shipped models neither measures the input's noise, and the timestep hardly changes the answer.
int32 timestep
float64 mean_sigma

# The share of output pixels that have depth.
float64 valid_fraction

# Pairs that were overtaken, stale or unusable since the node was configured.
uint64 dropped_frames
