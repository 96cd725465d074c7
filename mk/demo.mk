# The demo, and the manual's pictures.
WITH_TOOLS = PATH="$(abspath $(BUILD))/bin:$$PATH"

# The name reaches the script through the environment, so that neither make nor a shell reads it.
override VIDEO := $(value VIDEO)
export VIDEO

.PHONY: demo pictures
demo: all
	@$(if $(FFMPEG),,echo 'demo: FFmpeg was not found; run make deps' >&2; exit 1)
	@$(WITH_TOOLS) pipelines/demo.sh $(BUILD)/demo "$$VIDEO"

pictures: all
	@cd man/pictures && for script in ../../pipelines/pictures.d/*.sh; do $(WITH_TOOLS) sh -eu "$$script" || exit; done
	@scripts/gallery pipelines/pictures.d/*.sh >man/pictures/README.md
