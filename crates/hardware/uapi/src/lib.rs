//! The Asahi DRM interface and the generic DRM calls beside it.
