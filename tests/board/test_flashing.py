"""Updates that go wrong, on a virtual board whose files the tests can see."""

import binascii
import dataclasses
import errno
import os
import socket
from types import SimpleNamespace

import pytest
from click.testing import CliRunner

from random_models import specimen
from truecurve.board import link, ports, raw_repl, runtime
from truecurve.board.deploy import flash
from truecurve.board.trial import bench
from truecurve.cli import main
from truecurve.errors import BoardError
from truecurve.monitor import Readings, watch
from truecurve.sensor import parse_sensor
from truecurve.simulation.firmware import Firmware


def files(board):
    return {
        p.relative_to(board.folder).as_posix(): p.read_bytes() for p in board.folder.rglob("*") if p.is_file()
    }


def streaming(board):
    return next(event.header for event in watch(board.port, timeout=30) if isinstance(event, Readings))


def test_a_users_files_and_earlier_backups_are_kept(virtual_board, bridge_model, bridge_sensor):
    folder = virtual_board.folder
    (folder / "truecurve").mkdir()
    own = {"main.py": b"first = 1", "main.backup.py": b"older = 1", "truecurve/model-notes.txt": b"mine"}
    for name, content in own.items():
        (folder / name).write_bytes(content)
    assert flash(bridge_model, bridge_sensor, virtual_board.port).backup == "main.backup2.py"
    assert flash(bridge_model, bridge_sensor, virtual_board.port).backup is None
    edited = (folder / "main.py").read_bytes() + b"# my edit\n"
    (folder / "main.py").write_bytes(edited)
    assert flash(bridge_model, bridge_sensor, virtual_board.port).backup == "main.backup3.py"
    own |= {"main.backup2.py": own.pop("main.py"), "main.backup3.py": edited}
    assert own.items() <= files(virtual_board).items()


def test_after_every_command_of_an_update_the_board_has_a_whole_set(
    virtual_board, bridge_model, other_bridge_model, bridge_sensor, monkeypatch
):
    flash(bridge_model, bridge_sensor, virtual_board.port)
    old, moments, execute = files(virtual_board), [], Firmware.execute

    def recording(firmware, code, name):
        execute(firmware, code, name)
        moments.append(files(virtual_board))

    monkeypatch.setattr(Firmware, "execute", recording)
    monkeypatch.setattr(runtime, "fingerprint", lambda: "f" * 64)
    flash(other_bridge_model, dataclasses.replace(bridge_sensor, rate=40), virtual_board.port)
    new = files(virtual_board)
    assert old.keys() & new.keys() == {"main.py", "truecurve_device.py"}
    assert len(moments) > 40
    assert all(old.items() <= moment.items() or new.items() <= moment.items() for moment in moments)


@pytest.mark.parametrize(
    ("where", "fault", "message"),
    [
        (b"open('truecurve/truecurve_device.py", OSError(errno.ENOSPC, "ENOSPC"), "file system is full"),
        (b"import FLASHED, Model", MemoryError(), "can't hold truecurve's runtime"),
        (b"model = Model", MemoryError(), "model is too large for the board's memory"),
        (b"app = plan", MemoryError(), "too little memory left for the sensor file's 2 sources"),
    ],
)
def test_a_refused_update_leaves_the_old_set_streaming(
    virtual_board, bridge_model, other_bridge_model, bridge_sensor, monkeypatch, where, fault, message
):
    flash(bridge_model, bridge_sensor, virtual_board.port)
    old, execute = files(virtual_board), Firmware.execute

    def failing(firmware, code, name):
        if where in code:
            raise fault
        execute(firmware, code, name)

    monkeypatch.setattr(Firmware, "execute", failing)
    with pytest.raises(BoardError, match=message):
        flash(other_bridge_model, bridge_sensor, virtual_board.port)
    assert files(virtual_board) == old
    assert streaming(virtual_board).model == bridge_model.image.id


def test_a_board_that_restarts_in_mid_update_is_noticed(
    virtual_board, bridge_model, other_bridge_model, bridge_sensor
):
    flash(bridge_model, bridge_sensor, virtual_board.port)

    def cut(step):
        if step.startswith("Checking"):
            virtual_board.power_cycle()

    with pytest.raises(link.LostBoardError):
        flash(other_bridge_model, bridge_sensor, virtual_board.port, cut)
    assert streaming(virtual_board).model == bridge_model.image.id


def test_a_board_that_computes_wrongly_is_not_switched(
    virtual_board, bridge_model, bridge_sensor, monkeypatch
):
    good = runtime.app_files(["sources.adc"])
    fault = b"\nModel.run = property(lambda self: lambda: 0, lambda self, kernel: None)\n"
    wrong = good | {"truecurve_device/model.py": good["truecurve_device/model.py"] + fault}
    monkeypatch.setattr(runtime, "app_files", lambda sources: wrong)
    with pytest.raises(BoardError, match="check vectors wrong"):
        flash(bridge_model, bridge_sensor, virtual_board.port)
    assert not list(virtual_board.folder.iterdir())


def test_flash_says_when_the_plain_kernel_takes_over(virtual_board, bridge_model, bridge_sensor, monkeypatch):
    good = runtime.app_files(["sources.adc"])
    path = "truecurve_device/loader/__init__.py"
    # The virtual board runs CPython, where viper source doesn't compile.
    wrong = good | {path: good[path].replace(b"viper and compiler.HAS_VIPER", b"viper")}
    monkeypatch.setattr(runtime, "app_files", lambda sources: wrong)
    flashed = flash(bridge_model, bridge_sensor, virtual_board.port)
    assert not flashed.viper
    assert any("the viper kernel won't compile" in note for note in flashed.notes)
    assert streaming(virtual_board).model == bridge_model.image.id


def test_a_failure_while_taking_the_board_over_restarts_it(
    virtual_board, bridge_model, bridge_sensor, monkeypatch
):
    flash(bridge_model, bridge_sensor, virtual_board.port)
    monkeypatch.setattr(link, "_WATCHDOG", "garbled$")
    with pytest.raises(BoardError, match="SyntaxError"):
        flash(bridge_model, bridge_sensor, virtual_board.port)
    assert streaming(virtual_board).model == bridge_model.image.id


def test_a_board_that_takes_two_seconds_to_boot(virtual_board, bridge_model, bridge_sensor):
    deaf = (
        "import time\nwhile time.ticks_ms() < 2000:\n try: time.sleep(0.1)\n except KeyboardInterrupt: pass\n"
    )
    (virtual_board.folder / "boot.py").write_text(deaf)
    virtual_board.power_cycle()
    flash(bridge_model, bridge_sensor, virtual_board.port)
    assert streaming(virtual_board).model == bridge_model.image.id


def test_a_file_that_littlefs_hides_after_a_cut_is_found(
    virtual_board, bridge_model, bridge_sensor, monkeypatch
):
    flash(bridge_model, bridge_sensor, virtual_board.port)
    [model] = virtual_board.folder.glob("truecurve/model-*")
    hidden, mkdir = model.rename(virtual_board.folder / "hidden"), os.mkdir

    def settle(path):
        if hidden.exists():
            hidden.rename(model)
        mkdir(path)

    monkeypatch.setattr(os, "mkdir", settle)
    virtual_board.power_cycle()
    events = watch(virtual_board.port, timeout=30)
    while hidden.exists():
        assert isinstance(next(events), Readings)
    assert streaming(virtual_board).model == bridge_model.image.id


@pytest.mark.parametrize("lacking", ["deflate", "crc32"])
def test_firmware_with_fewer_modules_is_flashed_and_mended(
    virtual_board, bridge_model, bridge_sensor, monkeypatch, lacking
):
    modules = Firmware._board_modules

    def fewer(firmware):
        found = modules(firmware)
        if lacking == "crc32":
            found["binascii"] = SimpleNamespace(a2b_base64=binascii.a2b_base64, hexlify=binascii.hexlify)
        found.pop(lacking, None)
        return found

    monkeypatch.setattr(Firmware, "_board_modules", fewer)
    flash(bridge_model, bridge_sensor, virtual_board.port)
    whole = files(virtual_board)
    [damaged] = virtual_board.folder.rglob("reading.py")
    damaged.write_bytes(damaged.read_bytes().replace(b"class", b"clasp"))
    assert flash(bridge_model, bridge_sensor, virtual_board.port).written == 1
    assert files(virtual_board) == whole


def test_a_board_with_little_memory_is_tried_without_the_hosts_helpers(
    virtual_board, bridge_model, other_bridge_model, bridge_sensor
):
    virtual_board.hardware.free_heap = 70_000
    flash(bridge_model, bridge_sensor, virtual_board.port)
    old = files(virtual_board)
    failing = parse_sensor(
        '[inputs.u]\npin = 26\n[inputs.v]\nsource = "function"\ncode = "1 / 0"\nrange = [0, 5]'
    )
    with pytest.raises(BoardError, match="ZeroDivisionError"):
        flash(other_bridge_model, failing, virtual_board.port)
    assert old.items() <= files(virtual_board).items()
    assert len(list(virtual_board.folder.glob("truecurve/model-*"))) == 1
    assert streaming(virtual_board).model == bridge_model.image.id


def test_bench_leaves_a_blank_board_blank(virtual_board, bridge_model):
    assert not bench(bridge_model, virtual_board.port).viper
    assert not list(virtual_board.folder.iterdir())


def test_bench_times_what_is_flashed_only_for_that_model(virtual_board, bridge_model, bridge_sensor):
    flash(bridge_model, bridge_sensor, virtual_board.port)
    before = files(virtual_board)
    assert bench(bridge_model, virtual_board.port).flashed
    assert not bench(specimen(0).model, virtual_board.port).flashed
    assert files(virtual_board) == before
    assert streaming(virtual_board).model == bridge_model.image.id


def test_the_virtual_board_obeys_only_its_owner(virtual_board):
    address = ("127.0.0.1", int(virtual_board.port.rpartition(":")[2]))
    with socket.create_connection(address) as stranger:
        stranger.sendall(b"POST / HTTP/1.1\r\n\r\n" + b" " * 40 + b"\x03\x01open('planted', 'w')\x04")
        with link.connect(virtual_board.port) as owner:
            assert owner.evaluate("'pri' + 'vate'") == "private"
        assert b"private" not in stranger.recv(65536)
    assert not files(virtual_board)


def usb(device, vid, pid, manufacturer=None):
    port = ports.ListPortInfo(device)
    port.vid, port.pid, port.manufacturer = vid, pid, manufacturer
    return port


@pytest.mark.parametrize(
    ("attached", "message"),
    [
        ([], "No board was found"),
        ([usb("printer", 0x1A86, 0x7523), usb("probe", 0x2E8A, 0x000C)], "--port: printer .*probe"),
        (
            [usb("pico", 0x2E8A, 5), usb("pyboard", 0xF055, 0x9800)],
            "Several boards are attached: pico, pyboard",
        ),
    ],
)
def test_no_port_is_opened_on_a_guess(attached, message, bridge_model, bridge_sensor, monkeypatch):
    monkeypatch.setattr(ports, "comports", lambda: attached)
    monkeypatch.setattr(ports, "serial", SimpleNamespace())
    with pytest.raises(BoardError, match=message):
        flash(bridge_model, bridge_sensor)


def test_the_one_micropython_board_is_found(monkeypatch):
    monkeypatch.setattr(ports, "comports", lambda: [usb("adapter", 0x0403, 0x6001), usb("pico", 0x2E8A, 5)])
    assert ports.find_board() == "pico"


@pytest.mark.parametrize(
    ("code", "message"),
    [(errno.EACCES, "no permission"), (errno.EAGAIN, "is busy"), (errno.ENOENT, "no board at")],
)
def test_a_port_that_will_not_open_is_explained(code, message, monkeypatch):
    def refuse(*arguments, **options):
        raise ports.serial.SerialException(code, "could not open port")

    monkeypatch.setattr(ports.serial, "serial_for_url", refuse)
    result = CliRunner().invoke(main, ["monitor", "--port", "somewhere"])
    assert result.exit_code == 1
    assert message in result.stderr


def test_the_demo_ends_by_itself_and_tracks_the_truth():
    result = CliRunner().invoke(main, ["demo", "bridge"])
    rows = [line.split() for line in result.stdout.splitlines()[2:]]
    assert len(rows) == 20
    for _, _, _, x, y, true_x, true_y, _, _, status in rows:
        assert (float(x), float(y)) == pytest.approx((float(true_x), float(true_y)), abs=1e-3)
        assert status == "ok"


@pytest.mark.parametrize(
    ("to_board", "clean", "flipped"),
    [
        (False, b"SETPOINT = 1234", b"SETPOINT = 1235"),
        (False, b"b'SETPOINT", b"b&SETPOINT"),
        (False, b"['", b"['a"),
        (True, b"_inflate(b'SM", b"_inflate(b'SL"),
        (True, b".py', 'truecurve_device.py')", b".py', 'truecurve_devicd.py')"),
    ],
)
def test_a_flipped_bit_in_an_update_loses_nothing(
    virtual_board, bridge_model, other_bridge_model, bridge_sensor, monkeypatch, to_board, clean, flipped
):
    flash(bridge_model, bridge_sensor, virtual_board.port)
    main_py = virtual_board.folder / "main.py"
    main_py.write_bytes(b"SETPOINT = 1234\n" + main_py.read_bytes())
    old, execute, follow = files(virtual_board), Firmware.execute, raw_repl.Transport.follow

    def noisy_execute(firmware, code, name):
        execute(firmware, code.replace(clean, flipped), name)

    def noisy_follow(*arguments, **keywords):
        output, traceback = follow(*arguments, **keywords)
        return output.replace(clean, flipped), traceback

    if to_board:
        monkeypatch.setattr(Firmware, "execute", noisy_execute)
    else:
        monkeypatch.setattr(raw_repl.Transport, "follow", noisy_follow)
    with pytest.raises(BoardError, match="Check the cable"):
        flash(other_bridge_model, bridge_sensor, virtual_board.port)
    assert old.items() <= files(virtual_board).items()
    assert streaming(virtual_board).model == bridge_model.image.id
