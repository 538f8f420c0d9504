"""The console's pages for models and data. test_console_operator.py covers cameras and alerts."""

import re

import pytest
from playwright.sync_api import expect

import synthetic
from browser import HTML_PAYLOAD, check_layout, drag_over
from dataset_helpers import list_samples
from harness import build_tar


def make_file_payload(name, content):
    return {"name": name, "mimeType": "application/octet-stream", "buffer": content}


def test_sign_in_and_predict_with_keyboard(open_console, start_camera_server):
    server = start_camera_server()
    server.stop()
    server.flags += ("--token", "sesame")
    server.start()
    page = open_console(server, "predict")
    for token in ("wrong", "sesame"):
        expect(page.get_by_label("Token")).to_be_visible()
        page.keyboard.press("Tab")
        page.keyboard.type(token)
        page.keyboard.press("Enter")
        expect(
            page.get_by_text("not accepted" if token == "wrong" else "Drop, paste")
        ).to_be_visible()

    picker = page.get_by_label("Drop, paste")
    page.keyboard.press("Tab")
    expect(picker).to_be_focused()
    picker.set_input_files(make_file_payload("notes.jpg", b"\0 not an image"))
    expect(page.get_by_role("alert")).to_contain_text("send a JPEG")
    picker.set_input_files(
        make_file_payload("a.jpg", synthetic.draw_image(3, ["fire", "smoke"], (640, 480)).to_jpeg())
    )
    boxes = page.locator("section", has_text="Boxes and masks, by blobs:1")
    expect(boxes.locator("tbody tr")).to_have_count(2)
    expect(page.get_by_role("img", name="heat map")).to_be_visible()
    check_layout(page, "predict")


def test_upload_train_and_promote(open_console, start_server):
    server = start_server()
    page = open_console(server, "datasets")
    page.get_by_label("Name").fill("scenes")
    files = synthetic.make_class_dataset(48, 12, ("fire", "smoke", HTML_PAYLOAD))
    page.get_by_label("Archive").set_input_files(make_file_payload("scenes.tar", build_tar(files)))
    page.get_by_role("button", name="Upload").click()
    expect(page.get_by_text(f"classes: {HTML_PAYLOAD}")).to_be_visible()
    expect(page.locator("figure")).to_have_count(20)
    check_layout(page, "dataset")
    page.get_by_label("Split").select_option("val")
    expect(page.locator("figure")).to_have_count(12)

    for job in (1, 2):
        page.get_by_role("link", name="Jobs", exact=True).click()
        page.get_by_label("Model's name").fill("scenes")
        page.get_by_label("Epochs").fill(str(5 - job))
        page.get_by_role("button", name="Start training").click()
        expect(page.get_by_text(re.compile(r"images a second, \d+ s left"))).to_be_visible()
        expect(page.get_by_role("img", name="Loss by step")).to_be_visible()
        check_layout(page, "running")
        expect(page.get_by_role("heading", name=f"Confusion of scenes:{job}")).to_be_visible()

    page.get_by_role("link", name="Jobs", exact=True).click()
    for job in (1, 2):
        page.get_by_label(f"Compare job {job}").check()
    check_layout(page, "jobs")
    page.get_by_role("button", name="Compare").click()
    # Each job is shown beside its starting model, and keeps that model's four classes.
    expect(page.locator(".matrix")).to_have_count(4)
    settings = page.locator("section", has_text="settings that differ")
    expect(settings.locator("tbody tr")).to_have_text(["datasetsscenes:1scenes:1", "epochs43"])
    expect(page.get_by_role("img", name="by recall").locator("polyline")).to_have_count(10)
    expect(page.get_by_role("columnheader", name=HTML_PAYLOAD)).to_have_count(4)
    check_layout(page, "compare")

    page.get_by_role("link", name="Models", exact=True).click()
    page.get_by_role("button", name="Promote").click()
    page.get_by_role("row", name="scenes:2").get_by_role("button", name="Use for classify").click()
    expect(page.get_by_role("row", name="scenes:2").locator(".default")).to_be_visible()
    assert (
        server.predict("classify", synthetic.draw_mixed_image(0).to_jpeg())["model"] == "scenes:2"
    )
    check_layout(page, "models")


def test_error_list_leads_to_the_box_editor(open_console, start_camera_server):
    server = start_camera_server()
    files = synthetic.make_yolo_dataset(2, 1)
    wrong_image = synthetic.draw_image(1, ["smoke"], (640, 480))
    files |= {
        "images/val/wrong.jpg": wrong_image.to_jpeg(),
        "labels/val/wrong.txt": "0 .1 .1 .1 .1",
    }
    server.upload_dataset("towers", files)
    job = server.run_job("evaluate", model="blobs", dataset="towers")
    page = open_console(server, f"jobs/{job['id']}")
    page.get_by_role("link", name="wrong images").click()
    error = page.locator("section", has_text="wrong.jpg")
    expect(error.locator(".overlay text")).to_have_text(["fire", re.compile("^smoke 0")])
    check_layout(page, "errors")
    page.get_by_role("slider").fill("1")
    expect(error.locator(".overlay text")).to_have_text(["fire"])

    error.get_by_role("link", name="Edit its labels").click()
    page.get_by_role("button", name="Remove box").click()
    drag_over(page, page.get_by_role("img", name="its boxes"), (0.25, 0.25), (0.5, 0.75))
    page.get_by_label("Class of box 1").fill("smoke")
    check_layout(page, "box-editor")
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("heading", name="towers:2")).to_be_visible()
    (sample,) = (item for item in list_samples(server, "towers") if "wrong" in item["name"])
    box = pytest.approx({"x_min": 160, "y_min": 120, "x_max": 320, "y_max": 360}, abs=2)
    assert sample["boxes"] == [{"label": "smoke", "box": box}]

    page.get_by_role("button", name="Remove sample").click()
    expect(page.get_by_role("heading", name="towers:3")).to_be_visible()
    expect(page.locator("figure")).to_have_count(3)
    page.get_by_role("link", name="Datasets").click()
    expect(page.locator("tbody tr")).to_have_text([re.compile("^towers33")])
    check_layout(page, "datasets")

    server.upload_dataset("unlabeled", synthetic.make_dusk_dataset(2))
    page.get_by_role("link", name="Jobs", exact=True).click()
    form = page.locator("section", has_text="Pre-label")
    form.get_by_label("New dataset").fill("prelabeled")
    form.get_by_role("button").click()
    expect(page.get_by_role("link", name="prelabeled:1")).to_be_visible()


def test_adapt_form_submits_the_selected_cameras(open_console, start_server):
    server = start_server("--workers", "0")
    for name in ("north", "south"):
        server.request_json("PUT", f"/v1/cameras/{name}", json={})
    page = open_console(server, "jobs")
    form = page.locator("section", has_text="Adapt to your cameras")
    form.get_by_role("listbox").select_option("south")
    form.get_by_label("False alerts a day").fill("0.5")
    check_layout(page, "adapt")
    with page.expect_request(lambda request: request.method == "POST") as submitted:
        form.get_by_role("button").click()
    expected = {"kind": "adapt", "cameras": ["south"], "false_alerts_per_day": 0.5}
    assert submitted.value.post_data_json == expected
    expect(page.get_by_role("alert")).to_contain_text("needs 2 runs of clear frames")


def test_jobs_page_shows_the_newest_jobs_first(open_console, start_server):
    server = start_server("--workers", "0")
    server.upload_dataset("towers", synthetic.make_yolo_dataset(2, 2))
    for _ in range(51):
        server.submit_job("evaluate", model="ffdet-n", dataset="towers")
    page = open_console(server, "jobs")
    links = page.locator("tbody a")
    expect(links).to_have_text([f"{job_id}: evaluate" for job_id in range(51, 1, -1)])
    page.get_by_role("button", name="Show more").click()
    expect(links.last).to_have_text("1: evaluate")
    expect(page.get_by_role("button", name="Show more")).to_be_hidden()


def test_api_reference_lists_every_operation(open_console, server):
    page = open_console(server, "api")
    count = server.send_request("GET", "/openapi.json").text.count('"operationId"')
    expect(page.locator("details")).to_have_count(count)
    page.get_by_text("Find fire and smoke in an image").click()
    expect(page.get_by_role("cell", name="min_score", exact=True)).to_be_visible()
    check_layout(page, "api")
    page.evaluate("document.querySelectorAll('details').forEach((entry) => (entry.open = true))")
    expect(page.locator("details > div")).to_have_count(count)
