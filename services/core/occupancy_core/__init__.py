"""Settings, storage and the job lifecycle, shared by the API and the workers."""
