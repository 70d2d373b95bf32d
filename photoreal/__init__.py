"""The tools of Luan et al. (2017), which make any restyled picture a photo again."""
