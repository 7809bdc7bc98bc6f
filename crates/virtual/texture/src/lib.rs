//! The texture unit and pixel back end of the virtual GPU.
