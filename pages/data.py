"""Import your own data, and look after what you have imported."""

import streamlit as st

from lightgntk_app.data import (
    import_checks,
    import_form,
    import_library,
    import_reading,
    import_upload,
)
from lightgntk_app.server import services
from lightgntk_app.shared.text import footer, heading, plain
from lightgntk_core.workspace import imported
from lightgntk_core.workspace.runs import Run

heading("Data", "Bring your own molecules or graphs. Once saved, they are in every picker.")
form, view = st.columns([2, 3], gap="large")

with form:
    uploads = import_upload.files()
    if services.read_only():
        uploads = []
        st.caption("This app is read-only: it shows imported datasets and takes no uploads.")

with view:
    if uploads:
        st.session_state.pop("saved", None)
    if (saved := st.session_state.get("saved")) in imported.names():
        st.success(f"Saved as **{plain(saved)}**.")
        import_library.launch_link(str(saved))
    # The checks come first on the page, but are drawn once the form says which may be saved.
    checks, checks_area = Run.all("imports"), st.container()
    check_of_form = None
    if uploads:
        key = "-".join(upload.file_id for upload in uploads)
        mapping = import_form.mapping(key)
        reading = import_reading.read(key, uploads, mapping)
        check_of_form = import_upload.check_of(key, mapping)
        with form:
            import_form.show(key, reading, reading.refusal or import_checks.refusal(check_of_form))
        import_upload.preview(reading)
        if reading.refusal:
            st.error(plain(reading.refusal))
        else:
            import_upload.review(reading, mapping, key, uploads, form)
    elif not checks and not saved:
        st.markdown(import_upload.GUIDE)
    for run in checks:
        with checks_area.container(border=True):
            import_checks.show(run, has_form=bool(uploads), is_of_form=run == check_of_form)

if names := imported.names():
    st.divider()
    st.subheader("Your datasets", anchor=False)
    import_library.show(names)

footer()
services.workers()
