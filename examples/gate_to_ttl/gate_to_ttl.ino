// Turns the bytes of `streamgate run --output serial://PORT` into a TTL level. For an Arduino.
//
// The pin is high only while a '1' has come within the timeout. Any other byte lowers it, and so
// does silence. Fit 10 kOhm from the pin to ground, as it floats while the board starts.
// With mode=trigger, each opening gives one pulse as long as the timeout.
//
// Its logic is tested on a computer, against a stand-in for the board. No hardware was tested.

const int GATE_PIN = 2;               // not 13, on which a bootloader blinks
const unsigned long TIMEOUT_MS = 50;  // two and a half beats of 20 ms, so that one may be late

bool isOpen = false;
unsigned long heardAt = 0;

void setup() {
  digitalWrite(GATE_PIN, LOW);
  pinMode(GATE_PIN, OUTPUT);
  Serial.begin(115200);
}

void loop() {
  // Of bytes that have queued up, only the newest counts.
  while (Serial.available() > 0) {
    isOpen = Serial.read() == '1';
    heardAt = millis();
  }
  // Unsigned subtraction stays right when millis() wraps, after 49 days.
  if (millis() - heardAt > TIMEOUT_MS) {
    isOpen = false;
  }
  digitalWrite(GATE_PIN, isOpen ? HIGH : LOW);
}
