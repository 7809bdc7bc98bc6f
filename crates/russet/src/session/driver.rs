//! Selects a graphics driver through the variables that Mesa and the Vulkan loader read.

use std::path::PathBuf;

use anyhow::{Context, Result};

use super::Session;
use super::needs::{self, Need};
use crate::libraries::Library;

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub enum Driver {
    /// Our Vulkan driver, with OpenGL through Mesa's Zink.
    Russet,
    /// Mesa's Asahi OpenGL driver. It cannot reach an X server that has no DRI3.
    MesaGl,
    /// Mesa's Honeykrisp Vulkan driver, with OpenGL through Zink.
    MesaVulkan,
}

/// Settings of the user's that would bypass the driver.
const OVERRIDES: [&str; 5] = [
    "LIBGL_ALWAYS_SOFTWARE",
    "MESA_LOADER_DRIVER_OVERRIDE",
    "VK_ADD_DRIVER_FILES",
    "VK_LOADER_DRIVERS_SELECT",
    "VK_LOADER_DRIVERS_DISABLE",
];

/// Mesa asks for this software renderer when a driver fails. There is none, so the program fails too.
const NO_SOFTWARE_RENDERER: &str = "no-software-fallback";

impl Driver {
    /// The driver of Mesa's that can reach the display.
    pub fn stock() -> Self {
        if needs::is_off_screen()
            || std::env::var_os("DISPLAY").is_none_or(|display| display.is_empty())
        {
            Self::MesaGl
        } else {
            Self::MesaVulkan
        }
    }

    /// What an OpenGL program needs on this driver.
    pub fn needs(self) -> &'static [Need] {
        match self {
            Self::Russet => &[Need::Loader, Need::Zink, Need::Display],
            Self::MesaGl => &[Need::MesaAsahi, Need::Display],
            Self::MesaVulkan => &[Need::Loader, Need::Honeykrisp, Need::Zink, Need::Display],
        }
    }
}

impl Session {
    pub fn use_driver(&mut self, driver: Driver) -> Result<()> {
        self.variables
            .extend(OVERRIDES.map(|name| (name.to_owned(), None)));
        self.set("GALLIUM_DRIVER", NO_SOFTWARE_RENDERER);
        let manifest = match driver {
            Driver::Russet => self.write_manifest()?,
            Driver::MesaVulkan => {
                needs::honeykrisp_manifest().with_context(|| Need::Honeykrisp.complaint())?
            }
            // A manifest that does not exist still keeps the loader from lavapipe.
            Driver::MesaGl => {
                needs::honeykrisp_manifest().unwrap_or_else(|| self.folder.path().join("none.json"))
            }
        };
        // Older loaders know only the second name.
        self.set("VK_DRIVER_FILES", &manifest);
        self.set("VK_ICD_FILENAMES", &manifest);
        if driver != Driver::MesaGl {
            self.set("MESA_LOADER_DRIVER_OVERRIDE", "zink");
            // Lets Zink start on an X server with no DRI3.
            self.set("LIBGL_KOPPER_DRI2", "1");
        }
        if driver != Driver::Russet && self.counters.is_some() {
            // No display server can scan out the virtual GPU's buffers.
            self.set("MESA_VK_WSI_DEBUG", "sw");
        }
        Ok(())
    }

    fn write_manifest(&self) -> Result<PathBuf> {
        let library = Library::Vulkan.path()?;
        let library = library
            .to_str()
            .with_context(|| format!("the loader cannot read the path {}", library.display()))?;
        let manifest = serde_json::json!({
            "file_format_version": "1.0.0",
            "ICD": { "library_path": library, "api_version": "1.3.281" },
        });
        let path = self.folder.path().join("russet_icd.json");
        crate::files::write_atomically(&path, manifest.to_string().as_bytes())?;
        Ok(path)
    }
}
