"""The document library, and the PDFs that documents and rules refer to."""
