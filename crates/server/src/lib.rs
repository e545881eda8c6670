//! What every Ferry service needs: listening, health, reflection, logs and shutdown
