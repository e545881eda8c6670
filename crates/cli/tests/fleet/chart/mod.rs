//! The Helm chart: what it renders, and that what it installs works. No image is built, and no container runs.

mod installing;
mod node;
mod release;
mod rendering;
