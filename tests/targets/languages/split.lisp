;;; Spends 70% of its time under MOST, and 30% under LEAST.
(defun work (turns)
  (let ((state 1))
    (dotimes (turn turns state)
      (setf state (logand (+ (* state 31) turn) #xffffff)))))

(defun most () (1+ (work 70000)))
(defun least () (1+ (work 30000)))

(write-line "ready")
(finish-output)
(loop (most) (least))
