"""Houses modelled at random and ray-traced. No labelled set has many, or labels their glass."""
