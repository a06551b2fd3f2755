program Spin;

var
  Sink: Int64;

procedure Inner;
begin
  while Sink >= 0 do
    Sink := Sink + 1;
end;

procedure Outer;
begin
  Inner;
  Sink := 0;
end;

begin
  WriteLn('ready');
  Flush(Output);
  Outer;
end.
