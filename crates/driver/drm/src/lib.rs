//! The driver's client of the Asahi DRM interface.
