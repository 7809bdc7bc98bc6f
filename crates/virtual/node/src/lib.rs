//! A DRM render node in front of the virtual GPU.
